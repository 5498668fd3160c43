//! One operation on one element as C++, with the meaning that `Scalar` gives it.
//!
//! Operands arrive as text that binds as tightly as a name does, and so does each result. Each has exactly the
//! C++ type of its `DType`.

use syclab_lang::ir::{BinaryOp, DType, Kind, ReduceOp, Scalar, UnaryOp};

pub fn type_name(dtype: DType) -> &'static str {
    match dtype {
        DType::Bool => "bool",
        DType::U8 => "uint8_t",
        DType::I32 => "int32_t",
        DType::I64 => "int64_t",
        DType::U64 => "uint64_t",
        DType::F32 => "float",
        DType::F64 => "double",
    }
}

pub fn literal(value: Scalar) -> String {
    let text = match value {
        Scalar::Bool(x) => x.to_string(),
        Scalar::U8(x) => format!("uint8_t({x})"),
        Scalar::I32(i32::MIN) => "-2147483647 - 1".into(),
        Scalar::I32(x) => x.to_string(),
        Scalar::I64(i64::MIN) => "-9223372036854775807L - 1".into(),
        Scalar::I64(x) => format!("{x}L"),
        Scalar::U64(x) => format!("{x}UL"),
        Scalar::F32(x) if x.is_finite() => format!("{x:?}f"),
        Scalar::F64(x) if x.is_finite() => format!("{x:?}"),
        Scalar::F32(x) => format!("sycl::bit_cast<float>({:#x}U)", x.to_bits()),
        Scalar::F64(x) => format!("sycl::bit_cast<double>({:#x}UL)", x.to_bits()),
    };
    if text.starts_with('-') { format!("({text})") } else { text }
}

/// The text without the parentheses that enclose all of it, for places that need none.
pub fn bare(text: &str) -> &str {
    let Some(inner) = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) else { return text };
    let mut depth = 0;
    let closes_early = inner.bytes().any(|byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth < 0
    });
    if closes_early { text } else { inner }
}

pub fn cast(from: DType, to: DType, a: &str) -> String {
    match (from.is_float(), to) {
        // Through a wider integer, so that a value out of range wraps, as it does in NumPy on x86.
        (true, DType::U8) => format!("uint8_t(int32_t({}))", bare(a)),
        _ => format!("{}({})", type_name(to), bare(a)),
    }
}

/// `dtype` is the operand's.
pub fn unary(op: UnaryOp, dtype: DType, a: &str) -> String {
    let function = match (op, dtype.kind()) {
        (UnaryOp::Neg, Kind::Float) => return format!("(-{a})"),
        (UnaryOp::Not, Kind::Bool) => return format!("(!{a})"),
        (UnaryOp::Not, _) => return format!("{}(~{a})", type_name(dtype)),
        (UnaryOp::Abs | UnaryOp::Sign | UnaryOp::Neg, Kind::Bool) | (UnaryOp::Abs, Kind::Unsigned) => return a.into(),
        (UnaryOp::Neg, _) => "np::negative".into(),
        (UnaryOp::Abs, Kind::Float) => "sycl::fabs".into(),
        (UnaryOp::Abs | UnaryOp::Sign | UnaryOp::IsNan | UnaryOp::IsInf | UnaryOp::IsFinite, _) => {
            format!("np::{op:?}").to_lowercase()
        }
        _ => format!("sycl::{op:?}").to_lowercase(),
    };
    format!("{function}({})", bare(a))
}

/// `dtype` is the operands'.
pub fn binary(op: BinaryOp, dtype: DType, a: &str, b: &str) -> String {
    let infix = |sign: &str| match dtype {
        // C++ widens these to `int`.
        DType::Bool | DType::U8 if !op.is_comparison() => format!("{}({a} {sign} {b})", type_name(dtype)),
        _ => format!("({a} {sign} {b})"),
    };
    let signed = dtype.kind() == Kind::Signed;
    let function = match op {
        BinaryOp::Add if signed => "np::add",
        BinaryOp::Sub if signed => "np::subtract",
        BinaryOp::Mul if signed => "np::multiply",
        BinaryOp::Add => return infix("+"),
        BinaryOp::Sub => return infix("-"),
        BinaryOp::Mul => return infix("*"),
        BinaryOp::Div => return infix("/"),
        BinaryOp::And => return infix("&"),
        BinaryOp::Or => return infix("|"),
        BinaryOp::Xor => return infix("^"),
        BinaryOp::Eq => return infix("=="),
        BinaryOp::Ne => return infix("!="),
        BinaryOp::Lt => return infix("<"),
        BinaryOp::Le => return infix("<="),
        BinaryOp::Min if dtype == DType::Bool => return infix("&"),
        BinaryOp::Max if dtype == DType::Bool => return infix("|"),
        BinaryOp::Min => "np::minimum",
        BinaryOp::Max => "np::maximum",
        BinaryOp::FloorDiv => "np::floor_divide",
        BinaryOp::Mod => "np::mod",
        BinaryOp::Pow if dtype.is_float() => "sycl::pow",
        BinaryOp::Pow => "np::power",
        BinaryOp::Shl => "np::left_shift",
        BinaryOp::Shr => "np::right_shift",
        BinaryOp::Wrap => "np::wrap",
        BinaryOp::Mirror => "np::mirror",
        BinaryOp::Fmod => "sycl::fmod",
        BinaryOp::Atan2 => "sycl::atan2",
        BinaryOp::Hypot => "sycl::hypot",
        BinaryOp::Copysign => "sycl::copysign",
    };
    format!("{function}({}, {})", bare(a), bare(b))
}

/// The statement that folds `total` over the first `count` work-items of the sub-group `lanes`, in each of them.
pub fn butterfly(op: ReduceOp, dtype: DType, total: &str, count: usize) -> String {
    let joined = binary(op.combiner(), dtype, total, "other");
    format!(
        "#pragma unroll
for (int half = {}; half > 0; half /= 2) {{
  const auto other = sycl::permute_group_by_xor(lanes, {total}, half);
  {total} = {};
}}",
        count.next_power_of_two() / 2,
        bare(&joined)
    )
}
