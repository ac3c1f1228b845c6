//! What each name in a formula means for integers. The caller keeps the type's low bits.

pub fn known(name: &str, arguments: &[i128]) -> i128 {
    let value = match *arguments {
        [] => name.parse().ok(),
        [a] => unary(name, a),
        [a, b] => binary(name, a, b),
        _ => None,
    };
    value.unwrap_or_else(|| crate::unknown(name))
}

fn unary(name: &str, a: i128) -> Option<i128> {
    Some(match name {
        "neg" => -a,
        "not" => !a,
        "abs" => a.abs(),
        "signum" => a.signum(),
        _ => return None,
    })
}

fn binary(name: &str, a: i128, b: i128) -> Option<i128> {
    let floor = || (a * b.signum()).div_euclid(b.abs());
    let count = if b < 0 { 64 } else { b.min(64) };
    Some(match name {
        "add" => a.wrapping_add(b),
        "sub" => a.wrapping_sub(b),
        "mul" => a.wrapping_mul(b),
        "div" | "rem" | "div_floor" | "rem_floor" if b == 0 => 0,
        "div" => a / b,
        "rem" => a % b,
        "div_floor" => floor(),
        "rem_floor" => a - b * floor(),
        "pow" if b < 0 && a.abs() != 1 => 0,
        "pow" => {
            let (high, low) = ((b.abs() >> 32) as u32, b.unsigned_abs() as u32);
            a.wrapping_pow(1 << 16)
                .wrapping_pow(1 << 16)
                .wrapping_pow(high)
                .wrapping_mul(a.wrapping_pow(low))
        }
        "bitand" => a & b,
        "bitor" => a | b,
        "bitxor" => a ^ b,
        "shl" => a << count,
        "shr" => a >> count,
        "minimum" => a.min(b),
        "maximum" => a.max(b),
        _ => crate::comparison(name, a, b)?.into(),
    })
}
