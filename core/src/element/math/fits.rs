//! Written by `scripts/fit_functions.py`.

use super::polynomial::polynomial;

/// Approximations of a function of `x`, which is `self`.
pub trait Fits {
    /// `(exp(x) - 1 - x) / x²`, for `|x|` up to `ln(2) / 2`.
    fn exp_rest(self) -> Self;
    /// `2 (atanh(s) - s) / s³` at `x = s²`, for `|s|` up to `3 - √8`.
    fn atanh_rest(self) -> Self;
    /// `(sin(t) - t) / t³` at `x = t²`, for the angles of a `Quadrant`.
    fn sin_rest(self) -> Self;
    /// `(cos(t) - 1) / t²` at `x = t²`, for the angles of a `Quadrant`.
    fn cos_rest(self) -> Self;
    /// `erf(a) / a - 1` at `x = a²`, for `|a|` up to 1.
    fn erf_rest(self) -> Self;
    /// The fourth root of `erfc(1 + x)`, as closely as `erf` needs it, until `erf` rounds to 1.
    fn erfc_root(self) -> Self;
    /// `Φ(-x) exp(x² / 2)`, until `x Φ(-x)` rounds to 0.
    fn scaled_normal_tail(self) -> Self;
}

impl Fits for f32 {
    #[inline(always)]
    fn exp_rest(self) -> Self {
        polynomial!(self, [0.49999997, 0.16666543, 0.041667502, 0.008366539, 0.0013864554])
    }

    #[inline(always)]
    fn atanh_rest(self) -> Self {
        polynomial!(self, [0.66666776, 0.39977583, 0.29870808])
    }

    #[inline(always)]
    fn sin_rest(self) -> Self {
        polynomial!(self, [-0.16666616, 0.0083303, -0.00019317497])
    }

    #[inline(always)]
    fn cos_rest(self) -> Self {
        polynomial!(self, [-0.49999997, 0.041666426, -0.0013882432, 2.4093799e-05])
    }

    #[inline(always)]
    fn erf_rest(self) -> Self {
        polynomial!(
            self,
            [
                0.12837917,
                -0.37612626,
                0.11283583,
                -0.026853692,
                0.005188074,
                -0.0008007878,
                7.846108e-05
            ]
        )
    }

    #[inline(always)]
    fn erfc_root(self) -> Self {
        polynomial!(
            self,
            [
                0.6297695,
                -0.41548568,
                0.0043281065,
                0.05079066,
                -0.0036839154,
                -0.005546513,
                0.0013633386,
                1.0350551e-05,
                -2.353899e-05
            ]
        )
    }

    #[inline(always)]
    fn scaled_normal_tail(self) -> Self {
        polynomial!(self, [48.451694, 42.473812, 17.757282, 3.9379027, 0.3989469])
            / polynomial!(self, [96.90339, 162.26538, 116.53145, 45.496407, 9.871483, 1.0])
    }
}

impl Fits for f64 {
    #[inline(always)]
    fn exp_rest(self) -> Self {
        polynomial!(
            self,
            [
                0.5000000000000006,
                0.16666666666666605,
                0.041666666666573766,
                0.008333333333378996,
                0.0013888888932322768,
                0.0001984126974299462,
                2.4801504511423325e-05,
                2.755738532812708e-06,
                2.7626303054695807e-07,
                2.5061007847851063e-08
            ]
        )
    }

    #[inline(always)]
    fn atanh_rest(self) -> Self {
        polynomial!(
            self,
            [
                0.6666666666666734,
                0.39999999999416647,
                0.2857142874203327,
                0.22222198603695445,
                0.18183562966821512,
                0.15314080765690408,
                0.14795684855068508
            ]
        )
    }

    #[inline(always)]
    fn sin_rest(self) -> Self {
        polynomial!(
            self,
            [
                -0.16666666666666632,
                0.00833333333332249,
                -0.00019841269829856903,
                2.755731370633309e-06,
                -2.505076008211046e-08,
                1.5896897044308235e-10
            ]
        )
    }

    #[inline(always)]
    fn cos_rest(self) -> Self {
        polynomial!(
            self,
            [
                -0.5,
                0.041666666666666595,
                -0.0013888888888873457,
                2.4801587289115223e-05,
                -2.755731425694406e-07,
                2.0875711426199417e-09,
                -1.1359080828818108e-11
            ]
        )
    }

    #[inline(always)]
    fn erf_rest(self) -> Self {
        polynomial!(
            self,
            [
                0.12837916709551256,
                -0.3761263890318346,
                0.11283791670942667,
                -0.02686617064293289,
                0.005223977604946869,
                -0.0008548325882231148,
                0.00012055292359433229,
                -1.4924691636100007e-05,
                1.644690259056695e-06,
                -1.6204719156065304e-07,
                1.37046455450651e-08,
                -7.76851904196657e-10
            ]
        )
    }

    #[inline(always)]
    fn erfc_root(self) -> Self {
        polynomial!(
            self,
            [
                0.6297695139034098,
                -0.4154853221616459,
                0.00431572172762298,
                0.050890549407264556,
                -0.0040309792853482655,
                -0.004930831142383771,
                0.0007768009387965626,
                0.00029609796592350334,
                -7.336627710847556e-05,
                -9.559187539193864e-06,
                3.6927584300375695e-06,
                2.03898515013702e-07,
                -9.734642238135438e-08,
                -2.97269286327073e-08,
                1.139964876175707e-08,
                -5.109922836649235e-10,
                -3.231019152398788e-10,
                7.06694957984309e-11,
                -6.202515038391866e-12,
                2.130390679048949e-13
            ]
        )
    }

    #[inline(always)]
    fn scaled_normal_tail(self) -> Self {
        polynomial!(
            self,
            [
                144080.7159378644,
                223264.33374150711,
                171146.3470794437,
                83349.95428837973,
                28142.331164143863,
                6803.8108908977765,
                1177.7028386565983,
                141.2232734583213,
                10.72672545115961,
                0.3989422804002249
            ]
        ) / polynomial!(
            self,
            [
                288161.4318757288,
                676448.2249955022,
                737939.5731275312,
                493906.2407859084,
                225284.05909715037,
                73440.64701755633,
                17406.61912832701,
                2978.9511445412577,
                354.99425034475547,
                26.887913309455712,
                1.0
            ]
        )
    }
}
