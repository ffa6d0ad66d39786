use serde_json::json;
use trimtab_profile::{Data, Profile, SavedTab, Settings, Theme};

use crate::{ORIGIN, holds, on_both, on_disk};

#[test]
fn settings_last_and_a_bad_one_costs_no_other() {
    let (folder, profile) = on_disk();
    assert_eq!(profile.settings().unwrap(), Settings::default());
    let settings = Settings {
        model: Some("ollama:qwen".into()),
        theme: Theme::Dark,
        webmcp: false,
        ..Settings::default()
    };
    profile.set_settings(&settings).unwrap();
    drop(profile);
    let profile = Profile::open(&folder).unwrap();
    assert_eq!(profile.settings().unwrap(), settings);

    let db = rusqlite::Connection::open(folder.path().join("profile.sqlite")).unwrap();
    db.execute(r#"REPLACE INTO settings VALUES ('theme', '"sepia"')"#, [])
        .unwrap();
    let theme = Theme::System;
    assert_eq!(profile.settings().unwrap(), Settings { theme, ..settings });
}

#[test]
fn an_approval_binds_origin_tool_and_definition() {
    on_both(|profile| {
        let approved = |origin, tool, print| profile.is_approved(origin, tool, print).unwrap();
        assert!(!approved(ORIGIN, "buy", "a"));
        profile.approve(ORIGIN, "buy", "a").unwrap();
        assert!(approved(ORIGIN, "buy", "a"));
        assert!(!approved(ORIGIN, "buy", "b"));
        assert!(!approved(ORIGIN, "sell", "a"));
        assert!(!approved("https://other.example", "buy", "a"));
        profile.approve(ORIGIN, "buy", "b").unwrap();
        assert!(!approved(ORIGIN, "buy", "a"));
        assert_eq!(profile.approvals().unwrap().len(), 1);
        profile.revoke(ORIGIN, "buy").unwrap();
        assert_eq!(profile.approvals().unwrap(), []);
    });
}

#[test]
fn site_permissions_are_set_and_forgotten() {
    on_both(|profile| {
        profile
            .set_site_permission(ORIGIN, "camera", false)
            .unwrap();
        let camera = profile.site_permission(ORIGIN, "camera").unwrap();
        assert_eq!(camera, Some(false));
        assert_eq!(profile.site_permission(ORIGIN, "midi").unwrap(), None);
        profile.forget_site_permission(ORIGIN, "camera").unwrap();
        assert_eq!(profile.site_permissions().unwrap(), []);
    });
}

#[test]
fn suggestions_rank_hosts_then_bookmarks_then_visits() {
    on_both(|profile| {
        let visit = |url, title| profile.record_visit(url, title).unwrap();
        visit("https://a.example/", "Rust once");
        visit("https://b.example/", "Rust twice: ÉCOLE 100%");
        visit("https://b.example/", "");
        visit("https://www.rust.example/", "Home");
        visit("https://c.example/", "Rust, bookmarked");
        profile.add_bookmark("https://c.example/", "Rust").unwrap();
        let suggest = |typed| -> Vec<String> {
            let suggestions = profile.suggestions(typed, 10).unwrap();
            suggestions.into_iter().map(|found| found.url).collect()
        };
        assert_eq!(
            suggest(" RUST "),
            ["www.rust", "c", "b", "a"].map(|host| format!("https://{host}.example/"))
        );
        assert_eq!(suggest("école rust"), ["https://b.example/"]);
        assert_eq!(suggest("%"), ["https://b.example/"]);
        assert!(suggest("' OR 1 --").is_empty() && suggest(" ").is_empty());
    });
}

#[test]
fn history_keeps_no_password_and_no_data_url() {
    on_both(|profile| {
        let url = "https://ada:hunter2@a.example/x";
        profile.record_visit(url, "").unwrap();
        profile.set_title(url, "Late title").unwrap();
        profile.record_visit("data:text/html,hi", "").unwrap();
        let history = profile.history(10).unwrap();
        let pages: Vec<_> = history
            .iter()
            .map(|visit| (&*visit.url, &*visit.title, visit.visits))
            .collect();
        assert_eq!(pages, [("https://a.example/x", "Late title", 1)]);
    });
}

#[test]
fn tabs_and_conversations_come_back() {
    on_both(|profile| {
        let id = profile.save_conversation(None, "Pizza", &json!([1]));
        let id = id.unwrap();
        let again = profile.save_conversation(Some(id), "Pizza", &json!([1, "two"]));
        assert_eq!(again.unwrap(), id);
        assert_eq!(profile.conversation(id).unwrap(), Some(json!([1, "two"])));
        let tabs = [Some(id), None].map(|conversation| SavedTab {
            url: ORIGIN.into(),
            title: "Shop".into(),
            active: conversation.is_some(),
            conversation,
        });
        profile.set_open_tabs(&tabs[1..]).unwrap();
        profile.set_open_tabs(&tabs).unwrap();
        assert_eq!(profile.open_tabs().unwrap(), tabs);
        profile.delete_conversation(id).unwrap();
        assert_eq!(profile.conversations().unwrap(), []);
        assert_ne!(profile.save_conversation(None, "", &json!(0)).unwrap(), id);
    });
}

#[test]
fn cleared_data_leaves_the_files() {
    let (folder, profile) = on_disk();
    profile.record_visit("https://private.example", "").unwrap();
    profile.add_bookmark("https://kept.example/", "").unwrap();
    assert!(holds(&folder, "private.example"));
    profile.clear(Data::History).unwrap();
    assert!(!holds(&folder, "private.example"));
    assert!(profile.is_bookmarked("https://kept.example/").unwrap());
}
