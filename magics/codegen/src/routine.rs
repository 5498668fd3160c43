//! What every schedule gives the executor: routines, and plans made of them.
//!
//! A routine's text holds no buffer id, variable id, float parameter or turn count. Those are in its arguments, so
//! the same text, and the same compiled code, serves every program of the same form.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use itertools::Itertools;
use syclab_lang::ir::{Buffer, DType, Expr, Statement, Usm};

use crate::cpp::HEADER;
use crate::ids::Ids;

/// Stands for the routine's name in its text. Helpers that belong to one routine use it as a prefix.
pub const NAME: &str = "$NAME";

/// One parameter of a routine, and where the executor finds its value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    Read(Buffer),
    /// The buffer's own memory, which the routine may read and write.
    Write(Buffer),
    /// Other memory of the same size, with unknown contents. The routine writes every element that is read later,
    /// and after the launch this memory is the buffer's.
    Spare(Buffer),
    /// Memory for this launch alone, with unknown contents. Each `place` is a separate allocation.
    Scratch {
        place: usize,
        bytes: usize,
    },
    /// Evaluated on the host at each launch. It holds no index and no load. A `bool` arrives as one byte.
    Value(Expr),
    /// This many bytes of local memory, as a `LocalMemory`.
    Local(usize),
    /// The words through which a `serial::Sliced` routine and the executor talk.
    State,
    /// The first turn of this slice of a `serial::Sliced` routine, as an `int64`.
    FirstTurn,
    /// One past the last turn of this slice.
    EndTurn,
    /// A `const volatile unsigned*` that reads non-zero when the routine should give up its turn.
    StopFlag,
}

/// An `nd_range` of 1 to 3 dimensions, of which the last varies fastest.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub groups: Vec<u64>,
    /// Work-items in each group.
    pub local: Vec<u64>,
}

/// The text of a routine, ready to compile.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Code {
    /// A stem and a hash of the text, so equal names mean equal code.
    pub name: String,
    pub text: String,
    /// Shared helper code that `text` needs beyond `HEADER`.
    pub preludes: Vec<&'static str>,
    /// The names of its parameters.
    pub parameters: Vec<String>,
}

/// Device code with all that one launch of it needs.
#[derive(Clone, Debug)]
pub struct Routine {
    pub code: Arc<Code>,
    pub arguments: Vec<Argument>,
    pub range: Range,
    /// What it does, for `%explain`: "fuses 3 statements, tiles of 64 × 512".
    pub summary: String,
    /// The cell's lines that it stands for.
    pub lines: Vec<u32>,
}

#[derive(Clone, Debug)]
pub enum Step {
    Launch(Routine),
    /// Left to the executor, which plans it as it would any statement: a `Swap`, a `Set`, an inner loop.
    Statement(Statement),
}

/// A faster way through some statements. For a loop's body, the steps stand for `turns` whole turns, with the
/// counter at the first of them; the executor runs any turns that are left over some other way.
#[derive(Clone, Debug)]
pub struct Plan {
    pub turns: u64,
    /// Tests that hold no load. If one is true before the steps, they do not apply to those turns.
    pub unless: Vec<Expr>,
    pub steps: Vec<Step>,
    /// Whether a guard among the steps may abandon them.
    pub is_trial: bool,
    /// An estimate, for one turn.
    pub seconds: f64,
}

/// Why a schedule does not apply, as a clause for `%explain`: "the arrays do not fit in the cache".
pub type Refusal = String;

impl Range {
    /// One work-item.
    pub fn single() -> Self {
        Self { groups: vec![1], local: vec![1] }
    }

    pub fn global(&self) -> Vec<u64> {
        self.groups.iter().zip(&self.local).map(|(groups, local)| groups * local).collect()
    }
}

impl Code {
    /// `text` calls the routine `NAME`.
    pub fn new(stem: &str, text: &str, preludes: Vec<&'static str>, parameters: Vec<String>) -> Self {
        let mut hasher = std::hash::DefaultHasher::new();
        (text, &preludes).hash(&mut hasher);
        let name = format!("{stem}_{:016x}", hasher.finish());
        Self { text: text.replace(NAME, &name), name, preludes, parameters }
    }
}

/// A buffer that a schedule adds for one statement.
pub fn temporary(count: usize, dtype: DType, shape: &[usize], usm: Usm) -> Buffer {
    Buffer { usm, ..Ids::Statement.buffer(count, dtype, shape) }
}

/// One self-contained file that defines each of these routines once.
pub fn translation_unit<'a>(codes: impl IntoIterator<Item = &'a Code>) -> String {
    let codes = codes.into_iter().unique_by(|code| &code.name).collect_vec();
    let preludes = codes.iter().flat_map(|code| code.preludes.iter().copied()).unique();
    [HEADER].into_iter().chain(preludes).chain(codes.iter().map(|code| code.text.as_str())).join("\n")
}
