//! Starting Servo: its options, and the web features that are on.

use std::path::PathBuf;
use std::rc::Rc;
use std::task::Waker;

use embedder_traits::trimtab;
use servo::user_contents::UserStyleSheet;
use servo::{
    EventLoopWaker, Opts, Preferences, Servo, ServoBuilder, UserContentManager, UserScript,
};
use trimtab_cli::EngineOptions;
use url::Url;

struct Ring(Waker);

impl EventLoopWaker for Ring {
    fn clone_box(&self) -> Box<dyn EventLoopWaker> {
        Box::new(Self(self.0.clone()))
    }

    fn wake(&self) {
        self.0.wake_by_ref();
    }
}

/// Starts the first content process. It takes longest, so it goes first.
pub fn start_content(options: &EngineOptions, watched: bool) {
    trimtab::configure(options.webmcp);
    servo_constellation::trimtab::start_spare(watched);
}

pub fn start_servo(folder: PathBuf, waker: Waker) -> anyhow::Result<Servo> {
    // It fails only if a provider is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let opts = Opts {
        multiprocess: true,
        hard_fail: false,
        config_dir: Some(folder),
        ..Opts::default()
    };
    let builder = ServoBuilder::default()
        .opts(opts)
        .preferences(preferences());
    Ok(builder.event_loop_waker(Box::new(Ring(waker))).build())
}

/// Features that real sites need, and that Servo leaves off.
pub fn preferences() -> Preferences {
    Preferences {
        // It costs nothing until a screen reader asks.
        accessibility_enabled: true,
        dom_adoptedstylesheet_enabled: true,
        dom_async_clipboard_enabled: true,
        dom_composition_event_enabled: true,
        dom_exec_command_enabled: true,
        dom_fontface_enabled: true,
        dom_indexeddb_enabled: true,
        dom_intersection_observer_enabled: true,
        dom_offscreen_canvas_enabled: true,
        dom_permissions_enabled: true,
        dom_storage_manager_api_enabled: true,
        dom_visual_viewport_enabled: true,
        layout_columns_enabled: true,
        layout_container_queries_enabled: true,
        layout_variable_fonts_enabled: true,
        // How many pages stay alive for Back, and as many for Forward. Older ones load again.
        session_history_max_length: 5,
        ..Preferences::default()
    }
}

/// Selectors that Servo has no preference for. Call it in each content process. A script that uses
/// one would otherwise throw, and a style sheet lose the whole rule.
pub fn enable_selectors() {
    stylo_static_prefs::set_pref!("layout.css.has-selector.enabled", true);
    stylo_static_prefs::set_pref!("layout.css.nth-child-of.enabled", true);
}

/// What every page gets: an outline for a form that an agent has filled, and stand-ins for what
/// Servo lacks.
pub fn user_content(servo: &Servo) -> Rc<UserContentManager> {
    let content = UserContentManager::new(servo);
    let source = [
        include_str!("../../../resources/webmcp.css"),
        include_str!("../../../resources/color-scheme.css"),
    ]
    .concat();
    let url = Url::parse("about:webmcp.css").expect("a valid URL");
    content.add_stylesheet(Rc::new(UserStyleSheet::new(source, url)));
    let autofocus = include_str!("../../../resources/autofocus.js");
    content.add_script(Rc::new(UserScript::new(autofocus.into(), None)));
    Rc::new(content)
}
