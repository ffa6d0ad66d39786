//! Images on their way to a model.

use std::io::Cursor;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::{DynamicImage, ImageFormat, ImageReader, ImageResult, Limits};
use trimtab_webmcp::Image;

/// The most pixels on a side that a model is given.
const MAX_SIDE: u32 = 2_000;
/// Providers refuse images over about 5 MB of base64.
const MAX_BYTES: usize = 3 << 20;

/// A page's image, checked and scaled, or why a model cannot be given it.
pub fn fit(image: &Image) -> Result<Image, String> {
    let bytes = STANDARD.decode(image.data.trim());
    let bytes = bytes.map_err(|_| "it is not valid base64")?;
    let mut reader = ImageReader::new(Cursor::new(&bytes))
        .with_guessed_format()
        .map_err(|error| error.to_string())?;
    let format = reader.format();
    let mut limits = Limits::default();
    limits.max_alloc = Some(256 << 20);
    reader.limits(limits);
    let decoded = reader.decode().map_err(|error| error.to_string())?;
    match format {
        Some(format @ (ImageFormat::Png | ImageFormat::Jpeg))
            if decoded.width().max(decoded.height()) <= MAX_SIDE && bytes.len() <= MAX_BYTES =>
        {
            Ok(wrap(format, &bytes))
        }
        _ => encode(decoded).map_err(|error| error.to_string()),
    }
}

pub fn encode(mut image: DynamicImage) -> ImageResult<Image> {
    if image.width().max(image.height()) > MAX_SIDE {
        image = image.thumbnail(MAX_SIDE, MAX_SIDE);
    }
    let mut bytes = Vec::new();
    image.write_to(Cursor::new(&mut bytes), ImageFormat::Png)?;
    if bytes.len() <= MAX_BYTES {
        return Ok(wrap(ImageFormat::Png, &bytes));
    }
    bytes.clear();
    image
        .to_rgb8()
        .write_to(&mut Cursor::new(&mut bytes), ImageFormat::Jpeg)?;
    Ok(wrap(ImageFormat::Jpeg, &bytes))
}

fn wrap(format: ImageFormat, bytes: &[u8]) -> Image {
    Image {
        mime_type: format.to_mime_type().into(),
        data: STANDARD.encode(bytes),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_image_is_scaled_and_a_broken_one_refused() {
        let mut bytes = Vec::new();
        let wide = DynamicImage::new_rgb8(4_000, 10);
        wide.write_to(Cursor::new(&mut bytes), ImageFormat::Png)
            .unwrap();
        let fitted = fit(&wrap(ImageFormat::Jpeg, &bytes)).unwrap();
        let scaled = image::load_from_memory(&STANDARD.decode(fitted.data).unwrap()).unwrap();
        assert_eq!((scaled.width(), scaled.height()), (2_000, 5));
        assert_eq!(fitted.mime_type, "image/png");
        assert!(fit(&wrap(ImageFormat::Png, b"not a picture")).is_err());
    }
}
