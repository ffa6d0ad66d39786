//! The clipboard follows the person's hand. Servo's own lets any page read and write it at any time.

use servo::{ClipboardDelegate, StringRequest, WebView};

use super::delegate::Delegate;
use super::{Hand, News, id_of};

impl ClipboardDelegate for Delegate {
    /// Setting the text replaces it, so there is nothing to clear first.
    fn clear(&self, _: WebView) {}

    fn get_text(&self, view: WebView, request: StringRequest) {
        let tab = id_of(&view);
        match self
            .0
            .upgrade()
            .filter(|engine| engine.hand(tab) == Some(Hand::Pasting))
        {
            Some(engine) => engine.tell(News::Paste(request)),
            None => request.failure("the user did not ask to paste".into()),
        }
    }

    fn set_text(&self, view: WebView, text: String) {
        self.with(|engine| {
            if matches!(
                engine.hand(id_of(&view)),
                Some(Hand::Person | Hand::Pasting)
            ) {
                engine.tell(News::Copy(text));
            }
        });
    }
}
