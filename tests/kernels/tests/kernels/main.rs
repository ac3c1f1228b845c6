//! Each check runs on the CPU, and with the feature `cuda` on a GPU as well.

mod checks;
mod cpu;
mod functions;
#[cfg(feature = "cuda")]
mod gpu;
mod lookups;
mod loops;
mod printing;
#[cfg(feature = "ptx")]
mod ptx;
mod reductions;
mod tiles;
mod tiny;
mod totals;

/// Makes a test of each check, for one machine.
macro_rules! tests {
    ($machine:expr $(, #[$attribute:meta])?) => {
        crate::tests!(@each ($(#[$attribute])?) $machine;
            saxpy_covers_any_length
            the_stencil_follows_the_pitch
            the_transpose_handles_partial_tiles
            the_resize_interpolates
            each_element_of_a_strided_view_is_visited_once
            arguments_arrive_whatever_their_alignment
            outputs_of_two_shapes_are_refused
            a_thread_owns_its_row
            atomics_lose_no_update
            half_floats_round_to_nearest_even
            math_agrees_with_std
            shuffles_move_whole_elements
            a_block_sums_through_shared_memory
            shared_arrays_lie_apart_and_can_be_large
            small_tensors_are_parameters_fields_and_elements
            each_thread_solves_its_own_system
            a_bad_grid_names_the_limit
            reductions_combine_in_one_order_in_blocks_of_any_size
            a_long_element_is_reduced_again_and_again
            a_frame_gives_its_27_sums
            atomic_additions_keep_subnormals
            a_lookup_that_misses_reads_nothing
            voxels_outside_the_image_stay_as_they_are
            a_kernel_prints_whole_lines
        );
    };
    (@each $attributes:tt $machine:expr; $($name:ident)*) => {
        $(crate::tests!(@one $attributes $machine; $name);)*
    };
    (@one ($($attribute:tt)*) $machine:expr; $name:ident) => {
        #[test]
        $($attribute)*
        fn $name() -> tenspan::Result<()> {
            crate::checks::$name(&$machine)
        }
    };
}
use tests;

/// Makes a test on the CPU and one on a GPU of each check in the calling module.
macro_rules! on_both {
    ($($name:ident)*) => {$(
        mod $name {
            #[test]
            fn on_the_cpu() -> tenspan::Result<()> {
                super::$name(&tenspan::Host)
            }

            #[cfg(feature = "cuda")]
            #[test]
            #[ignore = "needs a GPU"]
            fn on_a_gpu() -> tenspan::Result<()> {
                super::$name(&tenspan_cuda::Gpu::open(0)?)
            }
        }
    )*};
}
use on_both;
