//! Three kernels again, over raw pointers and with no checks, for the benchmark to compare with.

use core::arch::{asm, global_asm};

use crate::blocks::{ROWS, TILE};

macro_rules! register {
    ($name:literal) => {{
        let value: u32;
        // SAFETY: each thread has the register.
        unsafe { asm!(concat!("mov.u32 {}, %", $name, ";"), out(reg32) value, options(pure, nomem, nostack)) };
        value as usize
    }};
}

#[unsafe(no_mangle)]
unsafe extern "ptx-kernel" fn raw_saxpy(a: f32, x: *const f32, y: *mut f32, len: usize) {
    let at = register!("ctaid.x") * register!("ntid.x") + register!("tid.x");
    if at < len {
        // SAFETY: both arrays have `len` elements.
        unsafe { *y.add(at) += a * *x.add(at) };
    }
}

#[unsafe(no_mangle)]
unsafe extern "ptx-kernel" fn raw_stencil(
    image: *const f32,
    pitch: usize,
    out: *mut f32,
    out_pitch: usize,
    height: usize,
    width: usize,
) {
    let x = register!("ctaid.x") * register!("ntid.x") + register!("tid.x");
    let y = register!("ctaid.y") * register!("ntid.y") + register!("tid.y");
    if y >= height || x >= width {
        return;
    }
    let (up, down) = (y.saturating_sub(1), (y + 1).min(height - 1));
    let (left, right) = (x.saturating_sub(1), (x + 1).min(width - 1));
    // SAFETY: both images have this size and their pitch.
    unsafe {
        let at = |y: usize, x: usize| *image.byte_add(y * pitch).add(x);
        *out.byte_add(y * out_pitch).add(x) =
            at(up, x) + at(down, x) + at(y, left) + at(y, right) - 4.0 * at(y, x);
    }
}

global_asm!(".shared .align 4 .b8 raw_tile[{}];", const TILE * (TILE + 1) * 4);

#[unsafe(no_mangle)]
unsafe extern "ptx-kernel" fn raw_transpose(
    from: *const f32,
    to: *mut f32,
    height: usize,
    width: usize,
) {
    let (x, y) = (register!("tid.x"), register!("tid.y"));
    let (left, top) = (register!("ctaid.x") * TILE, register!("ctaid.y") * TILE);
    // SAFETY: the matrices have these sizes, and a block is `[TILE, ROWS]`.
    unsafe {
        let tile: u32;
        asm!("mov.u32 {}, raw_tile;", out(reg32) tile, options(pure, nomem, nostack));
        let cell = |y: usize, x: usize| tile + ((y * (TILE + 1) + x) * 4) as u32;
        for step in 0..TILE / ROWS {
            let y = y + step * ROWS;
            if top + y < height && left + x < width {
                let value = *from.add((top + y) * width + left + x);
                asm!("st.shared.f32 [{}], {};", in(reg32) cell(y, x), in(reg32) value, options(nostack));
            }
        }
        asm!("bar.sync 0;", options(nostack));
        for step in 0..TILE / ROWS {
            let y = y + step * ROWS;
            if left + y < width && top + x < height {
                let value: f32;
                asm!("ld.shared.f32 {}, [{}];", out(reg32) value, in(reg32) cell(x, y), options(readonly, nostack));
                *to.add((left + y) * height + top + x) = value;
            }
        }
    }
}
