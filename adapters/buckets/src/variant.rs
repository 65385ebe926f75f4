//! Making image variants, within limits on time and memory.

use std::io::Cursor;

use bytes::Bytes;
use contract_revision::{Fit, ImageFormat, Variant};
use image::{DynamicImage, ImageDecoder, ImageReader, ImageResult, Rgba, RgbaImage, imageops};
use mcp_backend::{TurnQueue, shares::Holder};

use crate::{BucketError, blocking};

/// How many images may wait for the decoder. Past that, the holder with the most loses their last.
const MOST_WAITING: usize = 1_000;

/// Bounds on decoding, since a small file may describe a vast image.
///
/// ```
/// let mut limits = mcp_backend_buckets::ImageLimits::default();
/// limits.at_once = 8;
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImageLimits {
    /// The width or height of an original, in pixels. By default, 16,384.
    pub side: u32,
    /// The memory for decoding one original. By default, 256 MiB.
    pub bytes: u64,
    /// How many are decoded at once; the others wait, and users take turns. By default, 2.
    pub at_once: usize,
}

impl Default for ImageLimits {
    fn default() -> Self {
        Self {
            side: 16_384,
            bytes: 256 << 20,
            at_once: 2,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Decoder {
    limits: ImageLimits,
    turns: TurnQueue,
}

/// The right to decode one image.
pub(crate) struct Turn {
    limits: ImageLimits,
    _turn: mcp_backend::Turn,
}

impl Decoder {
    pub(crate) fn new(limits: ImageLimits) -> Self {
        let turns = TurnQueue::new(limits.at_once.max(1), MOST_WAITING);
        Self { limits, turns }
    }

    pub(crate) async fn turn(&self, holder: Holder) -> Result<Turn, BucketError> {
        let turn = self
            .turns
            .wait(holder)
            .await
            .map_err(|_| BucketError::Busy)?;
        Ok(Turn {
            limits: self.limits,
            _turn: turn,
        })
    }
}

impl Turn {
    /// The media type and the bytes of `variant` of `original`.
    pub(crate) async fn render(
        self,
        original: Bytes,
        variant: Variant,
    ) -> Result<(&'static str, Bytes), BucketError> {
        // The turn moves with the work, which goes on even if its caller is cancelled.
        let work = move || encode(resize(self.decode(&original)?, variant), variant.format);
        let made = blocking::run(work).await?;
        made.map_err(|error| BucketError::Image(error.to_string()))
    }

    /// The format is read from the bytes, since the stated media type is only a claim.
    fn decode(&self, bytes: &[u8]) -> ImageResult<DynamicImage> {
        let mut limits = image::Limits::default();
        limits.max_image_width = Some(self.limits.side);
        limits.max_image_height = Some(self.limits.side);
        limits.max_alloc = Some(self.limits.bytes);
        let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
        reader.limits(limits.clone());

        let mut decoder = reader.into_decoder()?;
        limits.reserve(decoder.total_bytes())?;
        decoder.set_limits(limits)?;
        // A phone stores a photograph as the sensor saw it, with a note on how to turn it.
        let orientation = decoder.orientation()?;
        let mut image = DynamicImage::from_decoder(decoder)?;
        image.apply_orientation(orientation);
        Ok(image)
    }
}

fn resize(
    image: DynamicImage,
    Variant {
        width, height, fit, ..
    }: Variant,
) -> DynamicImage {
    match fit {
        Fit::Contain if image.width() <= width && image.height() <= height => image,
        Fit::Contain => image.thumbnail(width, height),
        // Cut first: a sliver, scaled until it covers the box, would be enormous.
        Fit::Cover => {
            let share = |side: u32, wanted: u32, of: u32, most: u32| {
                let scaled = u64::from(side) * u64::from(wanted) / u64::from(of);
                u32::try_from(scaled).unwrap_or(most).min(most).max(1)
            };
            let across = share(image.height(), width, height, image.width());
            let down = share(image.width(), height, width, image.height());
            let left = image.width().saturating_sub(across) / 2;
            let top = image.height().saturating_sub(down) / 2;
            image
                .crop_imm(left, top, across, down)
                .thumbnail_exact(width, height)
        }
    }
}

/// Only pixels are written, so a photograph's location stays behind.
fn encode(image: DynamicImage, format: ImageFormat) -> ImageResult<(&'static str, Bytes)> {
    let pixels = image.into_rgba8();
    let (format, image) = match format {
        ImageFormat::Png => (image::ImageFormat::Png, pixels.into()),
        ImageFormat::WebP => (image::ImageFormat::WebP, pixels.into()),
        // JPEG has no transparency, and what lies under a clear pixel is often black.
        ImageFormat::Jpeg => {
            let mut paper = RgbaImage::from_pixel(pixels.width(), pixels.height(), Rgba([255; 4]));
            imageops::overlay(&mut paper, &pixels, 0, 0);
            (
                image::ImageFormat::Jpeg,
                DynamicImage::from(DynamicImage::from(paper).into_rgb8()),
            )
        }
    };
    let mut bytes = Cursor::new(Vec::new());
    image.write_to(&mut bytes, format)?;
    Ok((format.to_mime_type(), bytes.into_inner().into()))
}
