//! The system's fonts, for text that the chrome's own cannot draw.

use egui::{FallbackRequest, FontData, FontInsert, FontProvider};
use fontique::{
    Collection, CollectionOptions, GenericFamily, QueryFamily, QueryStatus, SourceCache,
};
use parking_lot::Mutex;

/// Listing the system's fonts is slow, so it waits for the first character that needs one.
#[derive(Default)]
pub struct SystemFonts(Mutex<Option<Installed>>);

struct Installed {
    collection: Collection,
    files: SourceCache,
    families: Vec<String>,
}

impl Installed {
    fn list() -> Self {
        let mut collection = Collection::new(CollectionOptions::default());
        let mut families: Vec<_> = collection.family_names().map(String::from).collect();
        families.sort_by_key(|name| (!name.contains("Sans"), name.clone()));
        Self {
            collection,
            files: SourceCache::default(),
            families,
        }
    }
}

impl FontProvider for SystemFonts {
    fn font_for(&self, request: &FallbackRequest<'_>) -> Option<FontInsert> {
        let wanted = request.cluster.chars().next()?;
        let mut installed = self.0.lock();
        let Installed {
            collection,
            files,
            families,
        } = installed.get_or_insert_with(Installed::list);
        // The desktop's own preferences first, and then any font that has the character.
        let preferred = [GenericFamily::SansSerif, GenericFamily::Emoji].map(QueryFamily::Generic);
        let mut query = collection.query(files);
        query.set_families(
            preferred
                .into_iter()
                .chain(families.iter().map(|name| QueryFamily::Named(name))),
        );
        let mut found = None;
        query.matches_with(|font| {
            if font
                .charmap()
                .and_then(|charmap| charmap.map(wanted))
                .is_none_or(|glyph| glyph == 0)
            {
                return QueryStatus::Continue;
            }
            let name = format!("{:?} {}", font.family, font.index);
            let data = FontData::from_blob(font.blob.clone().into_raw_parts().0, font.index);
            found = Some(FontInsert::new(&name, data, Vec::new()));
            QueryStatus::Stop
        });
        found
    }
}
