//! PNG files.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use png::{BitDepth, ColorType, Decoder, Encoder, Reader};
use tenspan::prelude::*;

/// The height and width of depth pictures, which must all agree. It reads only their headers.
pub fn common_size(first: &Path, others: &[PathBuf]) -> Result<(usize, usize)> {
    let (_, (height, width)) = open(first)?;
    for path in others {
        let (_, (rows, columns)) = open(path)?;
        let (path, first) = (path.display(), first.display());
        ensure!(
            (rows, columns) == (height, width),
            "{path} is {columns}x{rows}, but {first} is {width}x{height}"
        );
    }
    Ok((height, width))
}

/// Reads a 16-bit grey picture.
pub fn read_depth(path: &Path) -> Result<Tensor<u16, (usize, usize)>> {
    let (mut reader, size) = open(path)?;
    let mut bytes = Tensor::<[u8; 2], _>::zeros(size).with_context(|| cannot("read", path))?;
    reader.next_frame(bytes.as_mut_slice().as_flattened_mut()).context(cannot("read", path))?;
    Ok(Tensor::from_fn(size, |at| u16::from_be_bytes(bytes[at]))?)
}

fn open(path: &Path) -> Result<(Reader<BufReader<File>>, (usize, usize))> {
    let file = File::open(path).context(cannot("read", path))?;
    let reader = Decoder::new(BufReader::new(file)).read_info().context(cannot("read", path))?;
    let &png::Info { color_type, bit_depth, height, width, .. } = reader.info();
    let kind = match color_type {
        ColorType::Grayscale => "grey",
        ColorType::GrayscaleAlpha => "grey with alpha",
        ColorType::Rgb | ColorType::Rgba | ColorType::Indexed => "colour",
    };
    ensure!(
        (color_type, bit_depth) == (ColorType::Grayscale, BitDepth::Sixteen),
        "{} is {}-bit {kind}, but a depth picture is 16-bit grey",
        path.display(),
        bit_depth as u8
    );
    Ok((reader, (height as usize, width as usize)))
}

/// Fails if [`write_picture`] could not open the file. It leaves an old file as it is.
pub fn check_writable(path: &Path) -> Result<()> {
    let probe = match File::create_new(path) {
        Ok(_) => fs::remove_file(path),
        Err(_) => File::options().append(true).create(true).open(path).map(drop),
    };
    probe.context(cannot("write", path))
}

/// Writes an 8-bit colour picture.
pub fn write_picture(path: &Path, picture: &Tensor<[u8; 3], (usize, usize)>) -> Result<()> {
    let ((height, width), mut bytes) = (picture.shape(), Vec::new());
    let mut encoder = Encoder::new(&mut bytes, width.try_into()?, height.try_into()?);
    encoder.set_color(ColorType::Rgb);
    encoder.write_header()?.write_image_data(picture.as_slice().as_flattened())?;
    fs::write(path, bytes).context(cannot("write", path))
}

fn cannot(verb: &str, path: &Path) -> String {
    format!("cannot {verb} {}", path.display())
}
