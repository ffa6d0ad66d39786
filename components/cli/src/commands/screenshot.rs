//! `trimtab screenshot URL FILE`

use std::path::{Path, PathBuf};

use image::ImageFormat;
use serde_json::json;

use crate::{Failure, Launch, Shared, input, launch, output};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    page: input::Page,

    /// The PNG file to write
    file: PathBuf,
}

pub fn launch(Args { page, file }: Args, shared: Shared) -> Result<Launch, Failure> {
    let cannot = |file: &Path, cause: &str| format!("cannot write {}: {cause}", file.display());
    if file.is_dir() {
        return Err(Failure::usage(cannot(&file, "it is a folder")));
    }
    let absolute = std::path::absolute(&file).ok();
    if !absolute.is_some_and(|file| file.parent().is_some_and(Path::is_dir)) {
        return Err(Failure::usage(cannot(&file, "its folder does not exist")));
    }
    launch::headless(shared, async move |context| {
        let session = context.open(&page.url).await?;
        let take = async || session.screenshot().await;
        let image = context.past_dialogs(&session, take, Result::is_err);
        let image = context.interruptible(image).await??;
        image
            .save_with_format(&file, ImageFormat::Png)
            .map_err(|error| Failure::failed(cannot(&file, &error.to_string())))?;
        let (file, width, height) = (file.to_string_lossy(), image.width(), image.height());
        if context.shared.json {
            output::json(&json!({ "file": file, "width": width, "height": height }))?;
        } else {
            output::line(&format!("Saved {file} ({width} × {height})"))?;
        }
        Ok(0)
    })
}
