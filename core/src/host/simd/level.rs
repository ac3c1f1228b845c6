//! Which vector extensions an x86-64 processor has, and functions with a copy for each set of them.

/// Passes the extensions of a level to another macro of this module, before the other arguments.
macro_rules! extensions {
    (avx2 => $then:ident $($rest:tt)*) => {
        $crate::host::simd::level::$then!(["avx2" "f16c"] $($rest)*)
    };
    // The first processors with AVX-512 slow their clock for it. They lack the later of these.
    (avx512 => $then:ident $($rest:tt)*) => {
        $crate::host::simd::level::$then!([
            "avx512f" "avx512vl" "avx512bw" "avx512dq" "avx512cd" "f16c" "avx512bitalg" "avx512ifma"
            "avx512vbmi" "avx512vbmi2" "avx512vnni" "avx512vpopcntdq" "gfni" "vaes" "vpclmulqdq"
        ] $($rest)*)
    };
}

/// Whether the processor has these extensions. Without `std`, only the build's target can say.
macro_rules! has {
    ([$($name:tt)*]) => {
        core::cfg_select! {
            feature = "std" => $(std::is_x86_feature_detected!($name))&&*,
            _ => cfg!(all($(target_feature = $name),*)),
        }
    };
}

macro_rules! levels {
    ($($(#[$doc:meta])* $level:ident)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $level() -> bool {
            use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

            const UNKNOWN: u8 = 2;
            static FOUND: AtomicU8 = AtomicU8::new(UNKNOWN);

            #[cold]
            fn find() -> bool {
                let found = extensions!($level => has);
                FOUND.store(found.into(), Relaxed);
                found
            }

            match FOUND.load(Relaxed) {
                _ if !extensions!($level => is_open) => extensions!($level => has),
                UNKNOWN => find(),
                found => found != 0,
            }
        }
    )*};
}

/// Whether only the running program can tell if it has these extensions.
macro_rules! is_open {
    ([$($name:tt)*]) => {
        cfg!(all(feature = "std", not(all($(target_feature = $name),*))))
    };
}

levels! {
    /// Whether the processor has AVX2 and F16C.
    avx2
    /// Whether the processor has AVX-512, and runs it at full speed.
    avx512
}

/// Compiles a generic function twice, and picks the wider vectors at run time if they are there.
/// With `widest` there is a third copy, for AVX-512.
macro_rules! vectorised {
    (widest $($function:tt)*) => {
        $crate::host::simd::level::with_copies!([avx512 avx2] $($function)*);
    };
    ($($function:tt)*) => {
        $crate::host::simd::level::with_copies!([avx2] $($function)*);
    };
}

// `$never` matches nothing: a repetition needs a variable, to bring `unsafe` along.
macro_rules! with_copies {
    (
        $levels:tt $(#[$doc:meta])* $vis:vis $(unsafe $(@$never:tt)?)?
        fn $name:ident<$T:ident: $Bound:ident, const $C:ident: $Type:ident> $parameters:tt $body:block
    ) => {
        $(#[$doc])*
        $vis $(unsafe $($never)?)? fn $name<$T: $Bound, const $C: $Type> $parameters {
            $crate::host::simd::level::first_of!(
                $levels [$T: $Bound, const $C: $Type] [$T, $C] $parameters $body
            )
        }
    };
    (
        $levels:tt $(#[$doc:meta])* $vis:vis $(unsafe $(@$never:tt)?)?
        fn $name:ident<$($T:ident: $Bound:ident),+> $parameters:tt $body:block
    ) => {
        $(#[$doc])*
        $vis $(unsafe $($never)?)? fn $name<$($T: $Bound),+> $parameters {
            $crate::host::simd::level::first_of!(
                $levels [$($T: $Bound),+] [$($T),+] $parameters $body
            )
        }
    };
}

/// Runs the body as compiled for the first of the levels that the processor has.
macro_rules! first_of {
    ([$($level:ident)*] $generics:tt $types:tt $parameters:tt $body:block) => {{
        $($crate::host::simd::level::extensions!(
            $level => try_copy $level $generics $types $parameters $body
        );)*
        $body
    }};
}

// The body is repeated, and not called, so that its closures have the extensions too.
macro_rules! try_copy {
    (
        [$($name:tt)*] $level:ident [$($generics:tt)*] [$($types:tt)*]
        ($($parameter:ident: $Type:ty),* $(,)?) $body:block
    ) => {
        if const { $crate::host::simd::level::is_open!([$($name)*]) } {
            $(#[target_feature(enable = $name)])*
            unsafe fn $level<$($generics)*>($($parameter: $Type),*) $body

            if $crate::host::simd::level::$level() {
                // SAFETY: the processor has the extensions, and the copy asks no more of its
                // arguments than the function that was given them.
                return unsafe { $level::<$($types)*>($($parameter),*) };
            }
        }
    };
}

pub(crate) use {extensions, first_of, has, is_open, try_copy, vectorised, with_copies};
