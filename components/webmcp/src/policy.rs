//! The `tools` feature of [Permissions Policy](https://w3c.github.io/webappsec-permissions-policy/).

use sfv::{BareItem, Dictionary, ListEntry, Parser};
use trimtab_protocol::{DocumentInfo, Origin};
use url::Url;

use crate::Disabled;

const FEATURE: &str = "tools";

/// A document's policy, fixed when it is created.
#[derive(Clone, Debug)]
pub(crate) struct Policy {
    pub denial: Option<Disabled>,
    origin: Origin,
    /// What the header says, if it names the feature.
    declared: Option<Allowlist>,
}

/// What an `<iframe>` says of the feature.
#[derive(Clone, Debug)]
pub(crate) struct Container {
    allowlist: Allowlist,
    pub declared_origin: Origin,
}

impl Policy {
    /// `inherited` is why the document's frame is denied the feature, if it is.
    pub fn new(info: &DocumentInfo, inherited: Option<Disabled>) -> Self {
        let header = info.permissions_policy.as_deref();
        let declared = header.and_then(|header| Allowlist::from_header(header, &info.origin));
        let excludes_itself = declared.as_ref().is_some_and(|d| !d.matches(&info.origin));
        Self {
            denial: inherited.or(excludes_itself.then_some(Disabled::PolicyHeader)),
            origin: info.origin.clone(),
            declared,
        }
    }

    /// Why a child of this document, at `origin`, is denied the feature.
    pub fn inherited(&self, container: Option<&Container>, origin: &Origin) -> Option<Disabled> {
        if self.denial.is_some() || self.declared.as_ref().is_some_and(|d| !d.matches(origin)) {
            return Some(Disabled::AncestorPolicy);
        }
        let delegated = container.map_or(*origin == self.origin, |c| c.allowlist.matches(origin));
        (!delegated).then_some(Disabled::NotDelegated)
    }
}

impl Container {
    pub fn new(allow: &str, parent: &Origin, declared_origin: Origin) -> Self {
        let default = || Allowlist(vec![Entry::Exactly(parent.clone())]);
        Self {
            allowlist: Allowlist::from_attribute(allow, parent, &declared_origin)
                .unwrap_or_else(default),
            declared_origin,
        }
    }
}

#[derive(Clone, Debug)]
struct Allowlist(Vec<Entry>);

#[derive(Clone, Debug)]
enum Entry {
    Any,
    /// The `'src'` of a sandboxed frame, whose origin does not exist until its document does.
    AnyOpaque,
    Exactly(Origin),
    /// A header's source expression, which may have wildcards.
    Expression(String),
}

impl Allowlist {
    fn from_header(header: &str, own: &Origin) -> Option<Self> {
        let dictionary: Dictionary = Parser::new(header).parse().ok()?;
        let (_, value) = dictionary.iter().find(|(key, _)| key.as_str() == FEATURE)?;
        let items = match value {
            ListEntry::Item(item) => std::slice::from_ref(item),
            ListEntry::InnerList(list) => &list.items[..],
        };
        let entries = items.iter().filter_map(|item| match &item.bare_item {
            BareItem::Token(token) if token.as_str() == "*" => Some(Entry::Any),
            BareItem::Token(token) if token.as_str() == "self" => Some(Entry::Exactly(own.clone())),
            BareItem::String(text) => Some(Entry::Expression(text.as_str().to_ascii_lowercase())),
            _ => None,
        });
        Some(Self(entries.collect()))
    }

    fn from_attribute(allow: &str, parent: &Origin, declared: &Origin) -> Option<Self> {
        let mut targets: Vec<&str> = allow.split(';').find_map(|directive| {
            let mut words = directive.split_ascii_whitespace();
            (words.next()? == FEATURE).then(|| words.collect())
        })?;
        if targets.is_empty() {
            targets.push("'src'");
        }
        let entry = |target: &str| match (target.to_ascii_lowercase().as_str(), declared) {
            ("*", _) => Some(Entry::Any),
            ("'self'", _) => Some(Entry::Exactly(parent.clone())),
            ("'src'", Origin::Opaque(_)) => Some(Entry::AnyOpaque),
            ("'src'", Origin::Tuple(_)) => Some(Entry::Exactly(declared.clone())),
            _ => {
                let origin = Some(Url::parse(target).ok()?.origin()).filter(|o| o.is_tuple())?;
                Some(Entry::Exactly(Origin::Tuple(origin.ascii_serialization())))
            }
        };
        Some(Self(targets.into_iter().filter_map(entry).collect()))
    }

    fn matches(&self, origin: &Origin) -> bool {
        self.0.iter().any(|entry| match (entry, origin) {
            (Entry::Any, _) | (Entry::AnyOpaque, Origin::Opaque(_)) => true,
            (Entry::Exactly(allowed), _) => allowed == origin,
            (Entry::Expression(expression), Origin::Tuple(origin)) => {
                Url::parse(origin).is_ok_and(|origin| expression_matches(expression, &origin))
            }
            _ => false,
        })
    }
}

/// `https:`, `https://example.com`, `https://*.example.com` or `https://example.com:*`.
fn expression_matches(expression: &str, origin: &Url) -> bool {
    let Some((scheme, rest)) = expression.split_once("://") else {
        return expression.strip_suffix(':') == Some(origin.scheme());
    };
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if !port.ends_with(']') => (host, Some(port)),
        _ => (authority, None),
    };
    let actual = origin.host_str().unwrap_or_default();
    let host_matches = match host.strip_prefix('*') {
        Some(suffix) => suffix.is_empty() || suffix.starts_with('.') && actual.ends_with(suffix),
        None => host == actual,
    };
    let port_matches = match port {
        None => origin.port().is_none(),
        Some(port) => port == "*" || port.parse().ok() == origin.port_or_known_default(),
    };
    scheme == origin.scheme() && host_matches && port_matches
}
