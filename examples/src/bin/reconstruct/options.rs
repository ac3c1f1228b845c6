//! The command line.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use lexopt::prelude::*;
use tenspan_example_kernels::geometry::Camera;

const HELP: &str = "\
Builds a 3D model from depth pictures and draws it, on a GPU if there is one.

Usage: reconstruct [OPTIONS] [DEPTH.png...]

The pictures are a moving camera's frames, in order: 16-bit grey, with 0 for a hole.
With none, it makes up a scene and reports its error against the known poses.

  -o, --output FILE     the PNG picture to write [default: model.png]
  --scale N             the value of one metre; 1000 for millimetres [default: 5000]
  --camera FX,FY,CX,CY  the focal lengths and the centre, in pixels
                        [default: a Kinect's, which at 640x480 is 525,525,319.5,239.5]
  --side METRES         the side of the model, a cube ahead of the first frame [default: 4]
  --voxels N            the voxels along that side [default: 256]
  --frames N            the made-up scene's frames [default: 30]
  --size WIDTHxHEIGHT   their size [default: 320x240]
  --host                leaves the GPU alone
  -h, --help            prints this";

pub struct Options {
    pub files: Vec<PathBuf>,
    pub output: PathBuf,
    pub scale: f32,
    pub camera: Option<Camera>,
    pub side: f32,
    pub voxels: usize,
    pub frames: usize,
    /// The height and the width.
    pub size: (usize, usize),
    pub is_host_only: bool,
}

impl Options {
    /// Gives `None` after printing the help.
    pub fn parse() -> Result<Option<Self>> {
        let mut options = Self {
            files: Vec::new(),
            output: "model.png".into(),
            scale: 5000.0,
            camera: None,
            side: 4.0,
            voxels: 256,
            frames: 30,
            size: (240, 320),
            is_host_only: false,
        };
        let (mut parser, mut is_made_up) = (lexopt::Parser::from_env(), false);
        while let Some(argument) = parser.next()? {
            is_made_up |= matches!(argument, Long("frames" | "size"));
            match argument {
                Short('o') | Long("output") => options.output = parser.value()?.into(),
                Long("scale") => options.scale = number(&text(&mut parser)?, "--scale", 1.0..=1e6)?,
                Long("camera") => options.camera = Some(camera(&text(&mut parser)?)?),
                Long("side") => options.side = number(&text(&mut parser)?, "--side", 0.1..=100.0)?,
                Long("voxels") => {
                    options.voxels = number(&text(&mut parser)?, "--voxels", 16..=2048)?
                }
                Long("frames") => {
                    options.frames = number(&text(&mut parser)?, "--frames", 1..=100_000)?
                }
                Long("size") => options.size = size(&text(&mut parser)?)?,
                Long("host") => options.is_host_only = true,
                Short('h') | Long("help") => {
                    println!("{HELP}");
                    return Ok(None);
                }
                Value(path) => options.files.push(path.into()),
                _ => bail!("{}; see --help", argument.unexpected()),
            }
        }
        ensure!(
            !is_made_up || options.files.is_empty(),
            "--frames and --size are for the made-up scene, not for files"
        );
        Ok(Some(options))
    }
}

fn text(parser: &mut lexopt::Parser) -> Result<String> {
    Ok(parser.value()?.string()?)
}

fn number<T>(text: &str, name: &str, range: RangeInclusive<T>) -> Result<T>
where
    T: FromStr + PartialOrd + Display,
{
    let value = text.parse().ok().filter(|value| range.contains(value));
    value.with_context(|| {
        format!("{name} is from {} to {}, not {text:?}", range.start(), range.end())
    })
}

fn size(text: &str) -> Result<(usize, usize)> {
    let Some((width, height)) = text.split_once('x') else {
        bail!("--size is WIDTHxHEIGHT, not {text:?}")
    };
    Ok((number(height, "the height", 1..=8192)?, number(width, "the width", 1..=8192)?))
}

fn camera(text: &str) -> Result<Camera> {
    let [fx, fy, cx, cy] = text.split(',').collect::<Vec<_>>()[..] else {
        bail!("--camera is FX,FY,CX,CY, not {text:?}")
    };
    let focal = |text| number(text, "a focal length", 1.0..=1e5);
    let centre = |text| number(text, "the centre", -1e5..=1e5);
    Ok(Camera { focal: [focal(fx)?, focal(fy)?], centre: [centre(cx)?, centre(cy)?] })
}
