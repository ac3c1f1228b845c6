//! The program, in a folder of its own.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use png::{BitDepth, ColorType};
use tempfile::tempdir;
use tenspan::prelude::*;
use tenspan_example_kernels::geometry::Camera;
use tenspan_examples::reconstruct::{Model, Settings, read_depth};

use crate::{SIZE, drawn, settings};

/// The exit code, the standard output and the standard error.
fn run(folder: &Path, arguments: &str) -> (Option<i32>, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_reconstruct"));
    command.current_dir(folder).args(["--host", "--side", "3", "--voxels", "64"]);
    let output = command.args(arguments.split(' ')).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code(), text(output.stdout), text(output.stderr))
}

/// It fails before it starts the work, which it would announce on another line.
#[track_caller]
fn refuses(folder: &Path, arguments: &str, text: &str) {
    let (code, output, message) = run(folder, arguments);
    assert!(message.contains(text) && message.lines().count() == 1, "{message:?}");
    assert_eq!((code, output.as_str()), (Some(1), ""));
}

fn encode(size: (usize, usize), colour: ColorType, bits: BitDepth, samples: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, size.1 as u32, size.0 as u32);
    encoder.set_color(colour);
    encoder.set_depth(bits);
    encoder.write_header().unwrap().write_image_data(samples).unwrap();
    bytes
}

fn depth_png(depth: &Tensor<u16, (usize, usize)>) -> Vec<u8> {
    let samples: Vec<_> = depth.iter().flat_map(|value| value.to_be_bytes()).collect();
    encode(depth.shape(), ColorType::Grayscale, BitDepth::Sixteen, &samples)
}

#[test]
fn it_tracks_the_made_up_scene() -> Result<()> {
    let folder = tempdir()?;
    let (code, output, message) = run(folder.path(), "--size 63x47 --frames 8");
    assert_eq!((code, message.as_str()), (Some(0), "running on the host\n"));
    assert!(output.contains("fused 8 of 8 frames"), "{output}");
    let errors = output.split_once("pose error:").unwrap().1.split(' ');
    let errors: Vec<f32> = errors.filter_map(|word| word.parse().ok()).collect();
    // The camera has moved about 20 cm and 6 degrees by then, and a voxel is 47 mm.
    assert!(errors[0] > 0.0 && errors[0] < 15.0 && errors[1] < 0.5, "{output}");
    assert!(folder.path().join("model.png").is_file());
    Ok(())
}

#[test]
fn files_give_the_picture_that_their_frames_do_and_a_lost_one_is_skipped() -> Result<()> {
    let (folder, camera) = (tempdir()?, Camera { focal: [50.0, 54.0], centre: [29.0, 24.5] });
    let (folder, settings) = (folder.path(), Settings { camera, scale: 1000.0, ..settings() });
    let (first, second) = (drawn(0, settings), drawn(2, settings));
    fs::write(folder.join("first.png"), depth_png(&first.to_host()?))?;
    fs::write(folder.join("holes.png"), depth_png(&Tensor::zeros(SIZE)?))?;
    fs::write(folder.join("second.png"), depth_png(&second.to_host()?))?;
    assert_eq!(read_depth(&folder.join("first.png"))?, first.to_host()?);

    let arguments = "--scale 1000 --camera 50,54,29,24.5 first.png holes.png second.png -o out.png";
    let (code, output, message) = run(folder, arguments);
    assert!(code == Some(0) && output.contains("fused 2 of 3 frames"), "{output}{message}");
    let lost = "lost track at holes.png: 0% of its pixels meet the model, and 10% must";
    assert_eq!(message.lines().skip(1).collect::<Vec<_>>(), [lost]);

    let mut model = Model::start(&Host, settings, &first)?;
    model.add(&Host, &second)??;
    let picture = model.picture(&Host)?;
    let file = std::io::Cursor::new(fs::read(folder.join("out.png"))?);
    let mut written = vec![0; 3 * picture.len()];
    let info = png::Decoder::new(file).read_info()?.next_frame(&mut written)?;
    assert_eq!((info.width, info.height, info.color_type), (126, 94, ColorType::Rgb));
    assert!(written == picture.as_slice().as_flattened());
    let lit = picture.iter().filter(|colour| colour.iter().any(|&channel| channel > 64)).count();
    assert!(lit > picture.len() * 2 / 3, "{lit} of {}", picture.len());
    Ok(())
}

#[test]
fn a_wrong_file_gets_one_line() -> Result<()> {
    let folder = tempdir()?;
    let folder = folder.path();
    let write = |name, bytes: &[u8]| fs::write(folder.join(name), bytes);
    write("a.png", &depth_png(&Tensor::zeros((2, 3))?))?;
    write("tall.png", &depth_png(&Tensor::zeros((3, 2))?))?;
    write("grey.png", &encode((2, 3), ColorType::Grayscale, BitDepth::Eight, &[0; 6]))?;
    write("colour.png", &encode((2, 3), ColorType::Rgb, BitDepth::Sixteen, &[0; 36]))?;
    write("text.png", b"no picture at all")?;

    refuses(folder, "a.png absent.png", "cannot read absent.png");
    refuses(folder, "a.png text.png", "cannot read text.png");
    refuses(folder, "grey.png", "grey.png is 8-bit grey, but a depth picture is 16-bit grey");
    refuses(folder, "a.png colour.png", "colour.png is 16-bit colour");
    refuses(folder, "a.png tall.png", "tall.png is 2x3, but a.png is 3x2");
    refuses(folder, "a.png -o absent/model.png", "cannot write absent/model.png");
    refuses(folder, "a.png -o .", "cannot write .");
    Ok(())
}

#[test]
fn a_failed_run_leaves_the_output_as_it_was() -> Result<()> {
    let folder = tempdir()?;
    let (folder, whole) = (folder.path(), depth_png(&drawn(0, settings()).to_host()?));
    fs::write(folder.join("cut.png"), &whole[..whole.len() / 2])?;
    fs::write(folder.join("old.png"), "old")?;
    for (arguments, text) in [
        ("cut.png", "error: cannot read cut.png"),
        ("--size 1x1 -o old.png", "error: the first frame cannot be tracked"),
    ] {
        let (code, _, message) = run(folder, arguments);
        assert!(code == Some(1) && message.contains(text), "{message}");
        assert_eq!(message.lines().count(), 2, "{message}");
    }
    assert!(fs::read(folder.join("old.png"))? == b"old" && !folder.join("model.png").exists());
    Ok(())
}

#[test]
fn a_wrong_command_line_gets_one_line() -> Result<()> {
    let folder = tempdir()?;
    let folder = folder.path();
    refuses(folder, "--fast", "invalid option '--fast'; see --help");
    refuses(folder, "--scale NaN", "--scale is from 1 to 1000000, not \"NaN\"");
    refuses(folder, "--frames 0", "--frames is from 1 to 100000, not \"0\"");
    refuses(folder, "--size 640", "--size is WIDTHxHEIGHT, not \"640\"");
    refuses(folder, "--camera 525,525", "--camera is FX,FY,CX,CY, not \"525,525\"");
    refuses(folder, "--camera 525,0,1,1", "a focal length is from 1 to 100000, not \"0\"");
    refuses(folder, "--frames 3 a.png", "for the made-up scene, not for files");

    let (code, output, _) = run(folder, "--help");
    assert!(code == Some(0) && output.contains("Usage: reconstruct"), "{output}");
    Ok(())
}
