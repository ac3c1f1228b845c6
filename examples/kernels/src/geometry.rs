//! Poses, cameras and frames.

use tenspan::kernel::{Math, Slot};
use tenspan::prelude::*;
use tenspan::small::{Matrix, Vector};

/// A position or a direction.
pub type Vec3 = Vector<f32, 3>;
/// A whole frame, to read.
pub type Frame<'a, T> = View<'a, T, shape![_, _], Pitched>;
/// A thread's own pixel of a frame, to write.
pub type Pixel<'a, T> = Slot<'a, T, shape![_, _], Pitched>;

/// Makes a [`Vec3`].
pub const fn vec3(x: f32, y: f32, z: f32) -> Vec3 {
    Vec3::new([x, y, z])
}

/// The point of a surface that a pixel sees.
#[derive(Element, Clone, Copy)]
#[repr(C)]
pub struct Vertex {
    /// Where it is.
    pub position: Vec3,
    /// It faces the camera, and is zero in a hole.
    pub normal: Vec3,
}

impl Vertex {
    /// A pixel that sees nothing.
    pub const HOLE: Self = Self { position: vec3(0.0, 0.0, 0.0), normal: vec3(0.0, 0.0, 0.0) };

    /// Whether the pixel sees nothing.
    pub fn is_hole(&self) -> bool {
        self.normal.magnitude_squared() == 0.0
    }
}

/// A rotation and then a shift. A camera's pose takes its coordinates to the model's.
#[derive(Element, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Pose {
    /// The rotation.
    pub rotation: Matrix<f32, 3, 3>,
    /// Where the origin goes.
    pub position: Vec3,
}

impl Pose {
    /// The pose that moves nothing.
    pub fn identity() -> Self {
        Self { rotation: Matrix::identity(), position: Vec3::zeros() }
    }

    /// Rotates about the axis `turn` by its length in radians, with Rodrigues' formula.
    pub fn new(turn: Vec3, position: Vec3) -> Self {
        let [x, y, z] = turn.normalised().unwrap_or(turn).into_array();
        let cross = Matrix::new([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]]);
        let (sin, cos) = (Math::sin(turn.magnitude()), Math::cos(turn.magnitude()));
        let rotation = Matrix::identity() + cross * sin + cross.product(cross) * (1.0 - cos);
        Self { rotation, position }
    }

    /// Moves a point.
    #[inline]
    pub fn apply(&self, point: Vec3) -> Vec3 {
        self.rotation.product(point) + self.position
    }

    /// The pose that applies `first` and then this one.
    pub fn after(&self, first: Self) -> Self {
        let rotation = self.rotation.product(first.rotation);
        Self { rotation, position: self.apply(first.position) }
    }

    /// The pose that undoes this one.
    pub fn inverse(&self) -> Self {
        let rotation = self.rotation.transposed();
        Self { rotation, position: -rotation.product(self.position) }
    }

    /// The distance to another pose, and the angle between the two in radians.
    pub fn gap(&self, other: Self) -> (f32, f32) {
        let chord = (self.rotation - other.rotation).magnitude() / Math::sqrt(8.0);
        ((self.position - other.position).magnitude(), 2.0 * Math::asin(chord.min(1.0)))
    }
}

/// A pinhole camera. Each pair is x and then y, in pixels.
#[derive(Element, Clone, Copy, Debug)]
#[repr(C)]
pub struct Camera {
    /// The focal lengths.
    pub focal: [f32; 2],
    /// Where the axis meets the frame. The first pixel's middle is at zero.
    pub centre: [f32; 2],
}

impl Camera {
    /// A camera with a Kinect's field of view, for frames of this size.
    pub fn kinect((height, width): (usize, usize)) -> Self {
        let centre = [width, height].map(|pixels| (pixels as f32 - 1.0) / 2.0);
        Self { focal: [525.0 * width as f32 / 640.0; 2], centre }
    }

    /// The same camera, for frames of `factor` times the width and height.
    pub fn scaled(&self, factor: f32) -> Self {
        let centre = self.centre.map(|at| (at + 0.5) * factor - 0.5);
        Self { focal: self.focal.map(|length| length * factor), centre }
    }

    /// What a pixel sees at a depth of 1.
    #[inline]
    pub fn ray(&self, [y, x]: [usize; 2]) -> Vec3 {
        let Self { focal, centre } = self;
        vec3((x as f32 - centre[0]) / focal[0], (y as f32 - centre[1]) / focal[1], 1.0)
    }

    /// The pixel of `frame` that sees `point`, if there is one.
    #[inline]
    pub fn look_up<T: Element>(&self, frame: Frame<T>, point: Vec3) -> Option<T> {
        let along = |axis: usize| point[axis] / point[2] * self.focal[axis] + self.centre[axis];
        let (x, y) = (along(0) + 0.5, along(1) + 0.5);
        if !(point[2] > 0.0 && x >= 0.0 && y >= 0.0) {
            return None;
        }
        frame.get([y as u32 as usize, x as u32 as usize]).copied()
    }
}
