//! The cube of voxels, and what happens to it with each frame.

use anyhow::{Context, Result};
use tenspan::kernel::Launch;
use tenspan::prelude::*;
use tenspan_example_kernels::depth::to_metres;
use tenspan_example_kernels::geometry::{Camera, Pose, vec3};
use tenspan_example_kernels::picture::shade;
use tenspan_example_kernels::volume::{Viewpoint, Voxel, integrate, ray_cast};

use super::Image;
use super::tracking::{Lost, align};

/// What is known of the sensor, and the size of the model.
#[derive(Clone, Copy)]
pub struct Settings {
    /// The sensor's camera.
    pub camera: Camera,
    /// What the sensor reports for one metre.
    pub scale: f32,
    /// The cube's side in metres.
    pub side: f32,
    /// The cube's side in voxels.
    pub voxels: usize,
}

/// A cube that lies straight ahead of the first frame's camera.
pub struct Model<M: Space> {
    /// What the frames have shown.
    pub voxels: Tensor<Voxel, shape![_, _, _], M>,
    /// The pose of each frame in the model.
    pub poses: Vec<Pose>,
    settings: Settings,
    size: (usize, usize),
}

impl<M: Launch + Space> Model<M> {
    /// Makes a model of one frame. It fails if no later frame could be tracked against that.
    pub fn start(on: &impl Machine<M>, settings: Settings, raw: &Image<u16, M>) -> Result<Self> {
        let voxels = on.zeros((settings.voxels, settings.voxels, settings.voxels))?;
        let mut model = Self { voxels, poses: Vec::new(), settings, size: raw.shape() };
        let depth = model.in_metres(on, raw)?;
        model.fuse(&depth, Pose::identity())?;
        (model.track(on, &depth)?)
            .context("the first frame cannot be tracked (are --scale and --side right?)")?;
        Ok(model)
    }

    /// Adds a frame and gives its pose. A frame that is lost changes nothing.
    pub fn add(&mut self, on: &impl Machine<M>, raw: &Image<u16, M>) -> Result<Result<Pose, Lost>> {
        let depth = self.in_metres(on, raw)?;
        let tracked = self.track(on, &depth)?;
        if let Ok(pose) = tracked {
            self.fuse(&depth, pose)?;
        }
        Ok(tracked)
    }

    /// A picture from halfway along the camera's path, of twice the frames' width and height.
    pub fn picture(&self, on: &impl Machine<M>) -> Result<Tensor<[u8; 3], (usize, usize)>> {
        let mut from = self.viewpoint(self.poses[self.poses.len() / 2]);
        from.camera = from.camera.scaled(2.0);
        let mut picture = on.zeros_pitched((2 * self.size.0, 2 * self.size.1))?;
        shade::launch(self.voxels.view(), from, picture.view_mut())?;
        Ok(picture.to_host()?)
    }

    fn in_metres(&self, on: &impl Machine<M>, raw: &Image<u16, M>) -> Result<Image<f32, M>> {
        let mut depth = on.zeros_pitched(self.size)?;
        to_metres::launch(raw.view(), self.settings.scale, depth.view_mut())?;
        Ok(depth)
    }

    /// Aligns a frame with the model as it looks from the last pose.
    fn track(&self, on: &impl Machine<M>, depth: &Image<f32, M>) -> Result<Result<Pose, Lost>> {
        let (last, mut expected) = (self.poses[self.poses.len() - 1], on.zeros_pitched(self.size)?);
        ray_cast::launch(self.voxels.view(), self.viewpoint(last), expected.view_mut())?;
        Ok(align(on, depth, &expected, self.settings.camera)?.map(|motion| last.after(motion)))
    }

    fn fuse(&mut self, depth: &Image<f32, M>, pose: Pose) -> Result<()> {
        let from = self.viewpoint(pose);
        integrate::launch(depth.view(), from, from.pose.inverse(), self.voxels.view_mut())?;
        self.poses.push(pose);
        Ok(())
    }

    fn viewpoint(&self, mut pose: Pose) -> Viewpoint {
        let Settings { camera, side, voxels, .. } = self.settings;
        let voxel_size = side / voxels as f32;
        pose.position = (pose.position + vec3(side / 2.0, side / 2.0, 0.0)) / voxel_size;
        Viewpoint { pose, camera, voxel_size }
    }
}
