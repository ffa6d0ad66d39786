//! Whether the desktop is light or dark. winit knows on neither X11 nor Wayland; the desktop's portal
//! does, if there is one.

use std::sync::Arc;

use egui::Theme;
use parking_lot::Mutex;
use zbus::blocking::{Connection, Proxy};
use zbus::zvariant::OwnedValue;

const SETTING: (&str, &str) = ("org.freedesktop.appearance", "color-scheme");
const PREFER_DARK: u32 = 1;

/// Follows the desktop from another thread. Start it early, so that the first frame is right.
#[derive(Clone, Default)]
pub struct DesktopTheme(Arc<Mutex<Known>>);

#[derive(Default)]
struct Known {
    theme: Option<Theme>,
    /// Whom to tell of a change.
    window: Option<egui::Context>,
}

impl DesktopTheme {
    pub fn follow() -> Self {
        let known = Self::default();
        let shared = known.clone();
        std::thread::spawn(move || shared.listen());
        known
    }

    pub fn repaint_on_change(&self, ctx: &egui::Context) {
        self.0.lock().window = Some(ctx.clone());
    }

    pub fn get(&self) -> Option<Theme> {
        self.0.lock().theme
    }

    fn listen(&self) -> zbus::Result<()> {
        let portal = Proxy::new(
            &Connection::session()?,
            "org.freedesktop.portal.Desktop",
            "/org/freedesktop/portal/desktop",
            "org.freedesktop.portal.Settings",
        )?;
        let changes =
            portal.receive_signal_with_args("SettingChanged", &[(0, SETTING.0), (1, SETTING.1)])?;
        // `ReadOne` is newer than the portals of Debian 12 and Ubuntu 22.04.
        let read = || {
            portal
                .call("Read", &SETTING)
                .map(|scheme| self.set(&scheme))
        };
        read()?;
        changes.into_iter().try_for_each(|_| read())
    }

    fn set(&self, scheme: &OwnedValue) {
        let dark = scheme.downcast_ref() == Ok(PREFER_DARK);
        let mut known = self.0.lock();
        known.theme = Some(Theme::from_dark_mode(dark));
        known.window.iter().for_each(egui::Context::request_repaint);
    }
}
