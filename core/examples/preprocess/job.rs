//! The command line and the files of the preprocessing examples.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};
use tenspan::prelude::*;
use zune_jpeg::{JpegDecoder, zune_core::options::DecoderOptions};

dim!(pub Batch);

#[derive(Element, Clone, Copy)]
#[repr(C)]
pub struct Rgb {
    pub r: u8,
    pub g: u8,
    pub b: u8,
}

pub type Picture = Tensor<Rgb, shape![_, _]>;

pub const MEAN: Inline<f32, shape![3]> = Inline::vector([0.485, 0.456, 0.406]);
pub const STD: Inline<f32, shape![3]> = Inline::vector([0.229, 0.224, 0.225]);

const MAX_PIXELS: u64 = 120_000_000;

#[derive(Default)]
pub struct Job {
    inputs: Vec<PathBuf>,
    output: Option<PathBuf>,
}

impl Job {
    /// Runs `work` on the command line's job, and reports a failure in one line.
    pub fn run(work: fn(&Self) -> Result<()>) -> ExitCode {
        let Err(error) = Self::parse().and_then(|job| work(&job)) else { return ExitCode::SUCCESS };
        eprintln!("error: {}", format!("{error:#}").trim_end().replace('\n', " "));
        ExitCode::FAILURE
    }

    fn parse() -> Result<Self> {
        let (mut job, mut parser) = (Self::default(), lexopt::Parser::from_env());
        while let Some(argument) = parser.next()? {
            match argument {
                lexopt::Arg::Short('o') if job.output.is_some() => bail!("-o is given twice"),
                lexopt::Arg::Short('o') => job.output = Some(parser.value()?.into()),
                lexopt::Arg::Value(path) => job.inputs.push(path.into()),
                _ => {
                    bail!("{}; the arguments are [IMAGE...] [-o batch.npy]", argument.unexpected())
                }
            }
        }
        if let Some(path) = &job.output {
            check_output(path).with_context(|| path.display().to_string())?;
        }
        Ok(job)
    }

    pub fn len(&self) -> usize {
        self.inputs.len().max(1)
    }

    /// The pictures one at a time, or a test pattern if none was given.
    pub fn pictures(&self) -> impl Iterator<Item = Result<Picture>> {
        let files =
            self.inputs.iter().map(|path| load(path).with_context(|| path.display().to_string()));
        files.chain(self.inputs.is_empty().then(test_pattern))
    }

    /// Replaces the output file in one step, if there is one.
    pub fn save(&self, batch: View<f16, shape![Batch, 3, 224, 224]>) -> Result<()> {
        let Some(path) = &self.output else { return Ok(()) };
        Ok(tenspan::npy::save(path, batch)?)
    }
}

/// With `-o *.jpg`, the shell makes the first picture the output.
fn check_output(path: &Path) -> Result<()> {
    let mut start = Vec::new();
    if path.is_file() {
        File::open(path)?.take(32).read_to_end(&mut start)?;
    }
    let is_named_npy = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("npy"));
    let is_batch = start.is_empty() || start.starts_with(b"\x93NUMPY") || is_named_npy;
    ensure!(image::guess_format(&start).is_err(), "-o would overwrite this picture");
    ensure!(is_batch, "-o would overwrite this file, which is not an .npy file");
    Ok(())
}

fn test_pattern() -> Result<Picture> {
    Ok(Tensor::from_fn((480, 640), |[y, x]| Rgb { r: x as u8, g: y as u8, b: (x ^ y) as u8 })?)
}

/// Decodes a file to upright 8-bit RGB.
fn load(path: &Path) -> Result<Picture> {
    let mut file = BufReader::new(File::open(path)?);
    let reader = ImageReader::new(&mut file).with_guessed_format()?;
    let format = reader.format();
    ensure!(
        matches!(format, Some(ImageFormat::Png | ImageFormat::Jpeg)),
        "not a PNG or JPEG picture"
    );

    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    ensure!(
        u64::from(width) * u64::from(height) <= MAX_PIXELS,
        "{width} x {height} is over the limit of {MAX_PIXELS} pixels"
    );
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    if format == Some(ImageFormat::Jpeg) {
        check_whole(file).context("truncated or damaged JPEG")?;
    }
    image.apply_orientation(orientation);

    let (height, width) = (image.height() as usize, image.width() as usize);
    let bytes = image.into_rgb8();
    Ok(View::new(bytes.as_raw(), extents![height, width, 3])?.pack::<Rgb>().eval()?)
}

/// `image` fills the missing part of a JPEG with grey and says nothing.
fn check_whole(mut file: impl BufRead + Seek) -> Result<()> {
    file.rewind()?;
    let options = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(file, options.set_strict_mode(false));
    // Stray bytes between the headers lose no pixel, so only what follows is read strictly.
    decoder.decode_headers()?;
    decoder.set_options(options.set_strict_mode(true));
    decoder.decode()?;
    Ok(())
}
