use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::json;
use trimtab_profile::{Error, Profile};

use crate::{ORIGIN, call, on_disk};

fn files(folder: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let paths = fs::read_dir(folder).unwrap().map(|e| e.unwrap().path());
    paths
        .map(|path| (path.clone(), fs::read(path).ok()))
        .collect()
}

/// Runs SQL as another program would, which also folds the write-ahead log into the file.
fn edit(file: &Path, sql: &str) {
    let db = rusqlite::Connection::open(file).unwrap();
    db.execute_batch(sql).unwrap();
}

#[test]
fn only_its_owner_can_read_a_profile() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("my prófile");
    let profile = Profile::open(&folder).unwrap();
    profile.approve(ORIGIN, "buy", "a").unwrap();
    for path in files(&folder).keys().chain([&folder]) {
        let mode = fs::metadata(path).unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0, "{path:?}");
    }
}

#[test]
fn a_profile_has_one_owner() {
    let (folder, profile) = on_disk();
    let clone = profile.clone();
    drop(profile);
    assert!(matches!(Profile::open(&folder), Err(Error::InUse(_))));
    drop(clone);
    Profile::open(&folder).unwrap();
}

#[test]
fn a_newer_profile_is_refused_untouched() {
    for file in ["profile.sqlite", "audit.sqlite"] {
        let (folder, _) = on_disk();
        edit(&folder.path().join(file), "PRAGMA user_version = 99");
        fs::remove_file(folder.path().join("lock")).unwrap();
        let before = files(folder.path());
        let error = Profile::open(&folder).unwrap_err();
        assert!(matches!(error, Error::Newer { found: 99, .. }), "{error}");
        assert!(files(folder.path()) == before);
    }
}

#[test]
fn a_damaged_file_is_kept_aside_and_costs_only_itself() {
    let damages: [fn(&mut Vec<u8>); 4] = [
        |bytes| *bytes = b"not a database".repeat(100),
        |bytes| bytes.truncate(6000),
        |bytes| bytes[4096..].fill(0xAB),
        |bytes| bytes[68..72].copy_from_slice(b"Else"),
    ];
    for damage in damages {
        let (folder, profile) = on_disk();
        profile.approve(ORIGIN, "buy", "a").unwrap();
        profile.audit().begin(call("buy", &json!({}))).unwrap();
        drop(profile);
        let file = folder.path().join("profile.sqlite");
        edit(&file, "VACUUM");
        let mut bytes = fs::read(&file).unwrap();
        damage(&mut bytes);
        fs::write(&file, &bytes).unwrap();

        let profile = Profile::open(&folder).unwrap();
        let [kept] = profile.kept_aside().try_into().unwrap();
        assert!(fs::read(kept).unwrap() == bytes);
        assert_eq!(profile.approvals().unwrap(), []);
        profile.approve(ORIGIN, "buy", "a").unwrap();
        assert_eq!(profile.audit().records().unwrap().len(), 1);
    }
}

#[test]
fn damage_deep_in_a_large_file_is_kept_aside_when_met() {
    let (folder, profile) = on_disk();
    let long = json!("x".repeat(3 << 20));
    let id = profile.save_conversation(None, "", &long).unwrap();
    drop(profile);
    let file = folder.path().join("profile.sqlite");
    edit(&file, "VACUUM");
    let mut bytes = fs::read(&file).unwrap();
    bytes[1 << 20..2 << 20].fill(0xAB);
    fs::write(&file, &bytes).unwrap();

    let profile = Profile::open(&folder).unwrap();
    assert_eq!(profile.conversation(id).unwrap(), None);
    assert_eq!(profile.kept_aside().len(), 1);
}

#[test]
fn a_file_in_place_of_the_folder_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = Profile::open(&file).unwrap_err().to_string();
    assert!(error.contains(file.path().to_str().unwrap()), "{error}");
}

/// The fixture was written by the first release of the format, and is never made again.
#[test]
fn a_profile_of_the_first_format_opens_with_all_its_data() {
    let folder = tempfile::tempdir().unwrap();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format-1");
    for file in ["profile.sqlite", "audit.sqlite"] {
        fs::copy(fixture.join(file), folder.path().join(file)).unwrap();
    }
    let profile = Profile::open(&folder).unwrap();
    let page = "https://shop.example/";
    assert_eq!(profile.settings().unwrap().model.unwrap(), "ollama:qwen");
    assert!(profile.is_approved(ORIGIN, "buy", "a").unwrap());
    assert_eq!(
        profile.site_permission(ORIGIN, "camera").unwrap(),
        Some(false)
    );
    assert_eq!(profile.history(9).unwrap()[0].title, "Café");
    assert_eq!(profile.bookmarks().unwrap()[0].url, page);
    let [tab] = profile.open_tabs().unwrap().try_into().unwrap();
    let conversation = profile.conversation(tab.conversation.unwrap()).unwrap();
    assert_eq!((&*tab.url, conversation), (page, Some(json!(["Hello"]))));
    let records = profile.audit().records().unwrap();
    assert_eq!(records.len(), 2);
    assert_eq!(
        crate::calls(&records)[0].1.outcome.as_deref(),
        Some("completed")
    );
}
