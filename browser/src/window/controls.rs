//! Servo's requests for a person's answer: described to the chrome, and answered from its reply.

use egui::{Rect, pos2};
use servo::{
    AuthenticationRequest, ColorPicker, ContextMenu, ContextMenuAction, ContextMenuItem,
    DeviceIntRect, PermissionFeature, PermissionRequest, RgbColor, SelectElement,
    SelectElementOption, SelectElementOptionOrOptgroup,
};
use trimtab_agent::engine::DialogKind;
use trimtab_ui::location::Security;
use trimtab_ui::page::{Choice, Control, MenuEntry, Reply};

use super::leaving::Departure;
use crate::engine::PageDialog;

/// Dropping one refuses it.
pub enum Request {
    /// The engine keeps the dialog itself, since an agent may answer it too.
    Dialog(PageDialog),
    /// The page objects to being left.
    Leave(Departure),
    SignIn(AuthenticationRequest),
    /// With the origin that the answer is remembered for.
    Permission(PermissionRequest, String),
    Select(SelectElement),
    Color(ColorPicker),
    Menu(ContextMenu),
}

/// Completes "wants to …", and names the permission in the profile.
pub fn wish(feature: PermissionFeature) -> &'static str {
    match feature {
        PermissionFeature::Geolocation => "know where you are",
        PermissionFeature::Notifications => "show notifications",
        PermissionFeature::Push => "send you push messages",
        PermissionFeature::Midi => "use your MIDI devices",
        PermissionFeature::Camera => "use your camera",
        PermissionFeature::Microphone => "use your microphone",
        PermissionFeature::Speaker => "choose your speakers",
        PermissionFeature::DeviceInfo => "list your devices",
        PermissionFeature::BackgroundSync => "sync in the background",
        PermissionFeature::Bluetooth => "use Bluetooth",
        PermissionFeature::PersistentStorage => "keep data on this computer",
        PermissionFeature::ScreenWakeLock(_) => "keep your screen on",
        PermissionFeature::Gamepad => "use your game controllers",
    }
}

/// Turns a control's place into points from the page's corner. Whatever their type says, Servo gives
/// CSS pixels from the corner of the control's own frame.
#[derive(Clone, Copy)]
pub struct Placing {
    pub zoom: f32,
    pub frame: egui::Vec2,
}

impl Placing {
    pub fn points(self, rect: DeviceIntRect) -> Rect {
        let rect = rect.to_f32();
        let rect = Rect::from_min_max(pos2(rect.min.x, rect.min.y), pos2(rect.max.x, rect.max.y));
        (rect * self.zoom).translate(self.frame)
    }
}

impl Request {
    pub fn describe(&self, placing: Placing) -> Control {
        match self {
            Self::Dialog(PageDialog {
                dialog,
                text,
                frame,
            }) => Control::Dialog {
                kind: dialog.kind,
                message: dialog.message.clone(),
                text: text.clone(),
                frame: frame.clone(),
            },
            Self::Leave(_) => Control::Dialog {
                kind: DialogKind::BeforeUnload,
                message: String::new(),
                text: String::new(),
                frame: None,
            },
            Self::SignIn(request) => Control::SignIn {
                origin: match request.for_proxy() {
                    true => "the proxy".into(),
                    false => request.url().origin().ascii_serialization(),
                },
                encrypted: Security::of(request.url()) != Security::Exposed,
                username: String::new(),
                password: String::new(),
            },
            Self::Permission(request, _) => Control::Permission {
                wish: wish(request.feature()),
                guard: Default::default(),
            },
            Self::Select(select) => Control::Select {
                anchor: placing.points(select.position()),
                choices: select.options().iter().flat_map(choices).collect(),
                selected: select.selected_options(),
                multiple: select.allow_select_multiple(),
                cursor: None,
            },
            Self::Color(picker) => Control::Color {
                anchor: placing.points(picker.position()),
                rgb: picker
                    .current_color()
                    .map_or([0; 3], |c| [c.red, c.green, c.blue]),
            },
            Self::Menu(menu) => Control::Menu {
                anchor: placing.points(menu.position()),
                entries: menu.items().iter().map(entry).collect(),
            },
        }
    }

    pub fn answer(self, reply: Reply) {
        match (self, reply) {
            (Self::SignIn(request), Reply::Credentials { username, password }) => {
                request.authenticate(username, password);
            }
            (Self::Permission(request, _), Reply::Accept(_)) => request.allow(),
            (Self::Select(mut select), Reply::Selected(options)) => {
                select.select(options);
                select.submit();
            }
            (Self::Color(mut picker), Reply::Color([red, green, blue])) => {
                picker.select(Some(RgbColor { red, green, blue }));
                picker.submit();
            }
            (Self::Menu(menu), Reply::Entry(index)) => {
                if let Some(&ContextMenuItem::Item { action, .. }) = menu.items().get(index) {
                    menu.select(action);
                }
            }
            _ => {}
        }
    }
}

fn choices(item: &SelectElementOptionOrOptgroup) -> Vec<Choice> {
    let choice = |option: &SelectElementOption| Choice {
        label: option.label.clone(),
        id: Some(option.id),
        enabled: !option.is_disabled,
    };
    match item {
        SelectElementOptionOrOptgroup::Option(option) => vec![choice(option)],
        SelectElementOptionOrOptgroup::Optgroup { label, options } => {
            let heading = Choice {
                label: label.clone(),
                id: None,
                enabled: false,
            };
            [heading]
                .into_iter()
                .chain(options.iter().map(choice))
                .collect()
        }
    }
}

/// The words are ours, and not those that the page's process sent.
fn entry(item: &ContextMenuItem) -> Option<MenuEntry> {
    let &ContextMenuItem::Item {
        action, enabled, ..
    } = item
    else {
        return None;
    };
    let label = match action {
        ContextMenuAction::GoBack => "Back",
        ContextMenuAction::GoForward => "Forward",
        ContextMenuAction::Reload => "Reload",
        ContextMenuAction::CopyLink => "Copy link",
        ContextMenuAction::OpenLinkInNewWebView => "Open link in new tab",
        ContextMenuAction::CopyImageLink => "Copy image address",
        ContextMenuAction::OpenImageInNewView => "Open image in new tab",
        ContextMenuAction::Cut => "Cut",
        ContextMenuAction::Copy => "Copy",
        ContextMenuAction::Paste => "Paste",
        ContextMenuAction::SelectAll => "Select all",
    };
    Some(MenuEntry {
        label: label.into(),
        enabled,
    })
}
