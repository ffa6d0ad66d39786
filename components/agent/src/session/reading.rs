//! Reading a page: its text and controls, its JSON-LD, its site's `llms.txt`, and its pixels.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use futures::future::join_all;
use image::RgbaImage;
use serde::Serialize;
use serde_json::Value;
use trimtab_protocol::FrameId;
use trimtab_protocol::page::{Answer, Control, Outline, Query};
use trimtab_webmcp::{Document, Image, parse_json};
use url::Url;

use super::clearance::Request;
use super::navigation::not_granted;
use super::reply::Passage;
use super::{Error, Result, Session, images, llms_txt, markdown, names_frame, source_of};
use crate::browser;
use crate::gate::{Action, Caller, Source};

/// The most links that are remembered. The current page's are found again when they are needed.
const MAX_LINKS: usize = 50_000;
/// A frame that has not answered by then is left out, so that an advert cannot hold up the page.
const FRAME_PATIENCE: std::time::Duration = std::time::Duration::from_secs(3);

/// A page as text. Displayed as one Markdown document.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Page {
    pub url: String,
    pub title: String,
    /// The visible content, frames included, with a reference for each control.
    pub markdown: String,
    /// Each block's value, or its text if it is not valid JSON.
    pub json_ld: Vec<Value>,
    pub llms_txt: Option<String>,
}

impl fmt::Display for Page {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.title.is_empty() {
            writeln!(f, "Title: {}", self.title)?;
        }
        write!(f, "URL: {}\n\n{}", self.url, self.markdown)?;
        if !self.json_ld.is_empty() {
            f.write_str("\n\n## JSON-LD\n")?;
            self.json_ld
                .iter()
                .try_for_each(|block| write!(f, "\n{block}"))?;
        }
        match &self.llms_txt {
            Some(text) => write!(f, "\n\n## llms.txt\n\n{text}"),
            None => Ok(()),
        }
    }
}

type Outlines = HashMap<FrameId, (Document, Option<Outline>)>;

impl Session {
    /// The current page, with the frames that this caller may read.
    pub async fn read(&self) -> Result<Page> {
        let request = Request::fixed("read_page", &Value::Null);
        let (mut page, _, frames) = self.gather(None, request, true).await?;
        for (source, text) in frames {
            page.markdown += &format!("\n\n## Frame of {source}\n\n{text}");
        }
        Ok(page)
    }

    /// The visible part of the current page.
    pub async fn screenshot(&self) -> Result<RgbaImage> {
        self.capture(Request::fixed("screenshot", &Value::Null))
            .await
    }

    pub(super) async fn read_page(
        &self,
        frame: Option<&str>,
        request: Request<'_>,
    ) -> Result<Vec<Passage>> {
        let (page, source, frames) = self.gather(frame, request, false).await?;
        let mut passages = vec![Passage::Theirs(source, page.to_string())];
        passages.extend(
            frames
                .into_iter()
                .map(|(source, text)| Passage::Theirs(source, text)),
        );
        Ok(passages)
    }

    pub(super) async fn screenshot_for_model(
        &self,
        request: Request<'_>,
    ) -> Result<(Image, Vec<Passage>)> {
        let pixels = self.capture(request).await?;
        let failed = |error: &dyn fmt::Display| browser::Error::Screenshot(error.to_string());
        let encoded = tokio::task::spawn_blocking(|| images::encode(pixels.into())).await;
        let image = encoded.map_err(|e| failed(&e))?.map_err(|e| failed(&e))?;
        Ok((image, self.place_in_words()))
    }

    /// The top document, once it is quiet and its frames have come.
    async fn whole_page(&self) -> Result<Document> {
        self.settle().await;
        self.browser().frames_parsed(self.top()?.tab).await;
        self.top()
    }

    /// Pixels are content, and every frame's are in the picture.
    async fn capture(&self, request: Request<'_>) -> Result<RgbaImage> {
        let top = self.whole_page().await?;
        let shown = || -> BTreeSet<_> {
            let documents = self.browser().documents(top.tab);
            documents
                .iter()
                .filter(|d| !d.initial_blank)
                .map(source_of)
                .collect()
        };
        let (before, source) = (shown(), source_of(&top));
        let (_, entry) = self.clear(&Action::Read(&source), request).await?;
        let taken = async {
            for source in &before {
                self.clear_reading(source, request).await?;
            }
            let pixels = self.browser().screenshot(top.tab).await?;
            match before.union(&shown()).all(|source| self.reveal(source)) {
                true => Ok(pixels),
                false => Err(Error::Refused(
                    "The page changed meanwhile. Try again.".into(),
                )),
            }
        };
        entry.settle(taken.await)
    }

    /// One document as a page with its origin, and the text of its frames from other origins.
    async fn gather(
        &self,
        frame: Option<&str>,
        request: Request<'_>,
        always_llms_txt: bool,
    ) -> Result<(Page, Source, Vec<(Source, String)>)> {
        let top = self.whole_page().await?;
        let root = match frame {
            None => top,
            Some(frame) => (self.browser().documents(top.tab).into_iter())
                .find(|document| names_frame(frame, &source_of(document), document.frame))
                .ok_or_else(|| Error::Refused("The page has no such frame.".into()))?,
        };
        let source = source_of(&root);
        let (_, entry) = self.clear(&Action::Read(&source), request).await?;
        // A model needs a site's guide once in a conversation.
        let first_time = self.state().llms_txt_sought.insert(source.clone());
        let guide = async {
            let url = Url::parse(&root.url)
                .ok()
                .filter(|_| first_time || always_llms_txt)?;
            // A sandboxed document's address is not its origin's.
            let url = Some(url).filter(|url| Source::of_url(url) == source)?;
            llms_txt::fetch(&url, &self.core.options).await
        };
        let json_ld = self.browser().ask(root.id, Query::JsonLd);
        let (outlines, json_ld, llms_txt) = tokio::join!(self.outlines(&root), json_ld, guide);
        let mut outlines = entry.settle(outlines)?;

        let title = outlines
            .get(&root.frame)
            .and_then(|(_, outline)| outline.as_ref());
        let title = title
            .map(|outline| outline.title.clone())
            .unwrap_or_default();
        let block = |text: String| parse_json(&text).unwrap_or(Value::String(text));
        let mut frames = Vec::new();
        self.state()
            .references
            .keep_documents(|id| self.browser().document(id).is_some());
        let page = Page {
            title,
            markdown: self.render(root.frame, &source, &mut outlines, &mut frames),
            json_ld: match json_ld {
                Ok(Answer::JsonLd(blocks)) => blocks.into_iter().map(block).collect(),
                _ => Vec::new(),
            },
            llms_txt,
            url: root.url,
        };
        Ok((page, source, frames))
    }

    /// Every document of the tab, with its outline if it may be read and has answered.
    async fn outlines(&self, root: &Document) -> Result<Outlines> {
        let ask = async |document: Document| {
            let asked = self.browser().ask(document.id, Query::Outline);
            let answer = if document.id == root.id {
                Some(asked.await?)
            } else if self.may_read(&source_of(&document)) {
                tokio::time::timeout(FRAME_PATIENCE, asked)
                    .await
                    .ok()
                    .and_then(Result::ok)
            } else {
                None
            };
            let outline = match answer {
                Some(Answer::Outline(outline)) => Some(outline),
                _ => None,
            };
            Ok((document.frame, (document, outline)))
        };
        let documents = self.browser().documents(root.tab);
        if !documents.iter().any(|document| document.id == root.id) {
            return Err(browser::Error::DocumentGone.into());
        }
        join_all(documents.into_iter().map(ask))
            .await
            .into_iter()
            .collect()
    }

    /// What stands for a frame in the text of `within`. Another origin's words go to `apart`, so
    /// that they can be marked as its own.
    fn render(
        &self,
        frame: FrameId,
        within: &Source,
        outlines: &mut Outlines,
        apart: &mut Vec<(Source, String)>,
    ) -> String {
        let Some((document, outline)) = outlines.remove(&frame) else {
            return String::new();
        };
        let source = source_of(&document);
        if !self.reveal(&source) {
            return format!("{{frame: {}}}", not_granted(&source));
        }
        let Some(outline) = outline else {
            return format!("{{frame of {source}, which does not answer}}");
        };
        self.note_links(&source, &outline.controls);
        let number = |control: Control| {
            (
                self.state().references.number(document.id, &control),
                control,
            )
        };
        let controls = outline.controls.into_iter().map(number).collect();
        let render = |child| self.render(child, &source, outlines, apart);
        let frames = outline.frames.into_iter().map(render).collect();
        let text = markdown::convert(&outline.html, controls, frames);
        if source == *within || self.caller() == Caller::Person {
            return text;
        }
        let stand_in = format!("{{frame of {source}, whose text follows the page's}}");
        apart.push((source, text));
        stand_in
    }

    /// Takes note of the current page's links, and shows the caller nothing.
    pub(super) async fn learn_links(&self) {
        let Ok(top) = self.top() else { return };
        let source = source_of(&top);
        let asked = self.browser().ask(top.id, Query::Outline);
        if self.may_read(&source)
            && let Ok(Ok(Answer::Outline(outline))) =
                tokio::time::timeout(FRAME_PATIENCE, asked).await
        {
            self.note_links(&source, &outline.controls);
        }
    }

    /// A third party's link into a site is as good as made up: it may be `/delete?id=7`.
    fn note_links(&self, source: &Source, controls: &[Control]) {
        let state = &mut *self.state();
        if state.links.len() > MAX_LINKS {
            state.links.clear();
        }
        let is_home = state.conversation.is_home(source);
        let urls = controls
            .iter()
            .filter_map(|c| Url::parse(c.href.as_ref()?).ok());
        state
            .links
            .extend(urls.filter(|url| is_home || Source::of_url(url) == *source));
    }
}
