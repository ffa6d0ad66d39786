//! The numbers by which a caller names controls. None is ever used twice, so a reference from an
//! earlier page cannot mean something on this one.

use std::collections::HashMap;

use trimtab_protocol::DocumentId;
use trimtab_protocol::page::{Control, Reference};

/// A control as the caller last read it.
#[derive(Clone)]
pub(super) struct Seen {
    pub document: DocumentId,
    pub control: Control,
}

#[derive(Default)]
pub(super) struct References {
    count: u32,
    numbers: HashMap<(DocumentId, Reference), u32>,
    seen: HashMap<u32, Seen>,
}

impl References {
    /// The control's number, which is the one it had before if it is still the same control.
    pub fn number(&mut self, document: DocumentId, control: &Control) -> u32 {
        let key = (document, control.reference);
        let known = self.numbers.get(&key).copied();
        let unchanged = |number: &u32| is_same(&self.seen[number].control, control);
        if let Some(number) = known.filter(unchanged) {
            return number;
        }
        if let Some(old) = known {
            self.seen.remove(&old);
        }
        self.count += 1;
        self.numbers.insert(key, self.count);
        let control = control.clone();
        self.seen.insert(self.count, Seen { document, control });
        self.count
    }

    /// Reads `e12`, or `12`.
    pub fn get(&self, typed: &str) -> Option<Seen> {
        let number = typed
            .trim_matches(['{', '}', '[', ']', 'e', 'E'])
            .parse()
            .ok()?;
        self.seen.get(&number).cloned()
    }

    pub fn keep_documents(&mut self, mut is_alive: impl FnMut(DocumentId) -> bool) {
        let mut alive = HashMap::new();
        let mut keep = |document| *alive.entry(document).or_insert_with(|| is_alive(document));
        self.numbers.retain(|(document, _), _| keep(*document));
        self.seen.retain(|_, seen| keep(seen.document));
    }
}

/// Frameworks reuse elements: the button that was "Delete Ann" may now be "Delete Bob".
pub(super) fn is_same(then: &Control, now: &Control) -> bool {
    (&then.role, &then.name, &then.href) == (&now.role, &now.name, &now.href)
}
