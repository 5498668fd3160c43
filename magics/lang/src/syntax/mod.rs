//! Python text to a small tree of the forms that syclab runs. Every other form is refused before a cell starts.

mod expression;
mod statement;
mod tree;

use std::rc::Rc;

use ruff_python_ast::token::TokenKind;
use ruff_python_parser::{Mode, lexer};
use ruff_text_size::{Ranged, TextRange};
pub use tree::*;

use crate::diagnostic::{Halt, Result, Source, Span, error};
use crate::limits;

struct Lowering<'a> {
    source: &'a Rc<Source>,
    depth: usize,
    in_loop: bool,
    /// The `global` and `nonlocal` names of the function being lowered.
    outer_names: Option<Vec<(Name, Outer)>>,
}

/// Parses one part of a source as statements.
pub fn parse(source: &Rc<Source>, part: Span) -> Result<Vec<Stmt>> {
    Lowering::over(source, part, |lowering, text| {
        let parsed = ruff_python_parser::parse_module(text).map_err(|broken| lowering.syntax_error(&broken))?;
        lowering.block(parsed.suite())
    })
}

/// Parses one part of a source as an expression.
pub fn parse_expression(source: &Rc<Source>, part: Span) -> Result<Expr> {
    Lowering::over(source, part, |lowering, text| {
        let range = TextRange::new(part.start.into(), part.end.into());
        let parsed = ruff_python_parser::parse_expression_range(text, range);
        lowering.expression(parsed.map_err(|broken| lowering.syntax_error(&broken))?.expr())
    })
}

/// A call's positional arguments, and those with keywords.
pub type Arguments = (Vec<Expr>, Vec<(Option<Name>, Expr)>);

/// Parses one part of a source, which two other bytes precede, as the arguments of a call.
pub fn parse_arguments(source: &Rc<Source>, part: Span) -> Result<Arguments> {
    Lowering::over(source, part, |lowering, text| {
        let start = part.start as usize;
        let call = format!("{}f({})", &text[..start - 2], &text[start..]);
        let parsed = ruff_python_parser::parse_expression(&call);
        let parsed = parsed.map_err(|broken| error("SyntaxError", broken.error.to_string()).at(source, part))?;
        match lowering.expression(parsed.expr())?.kind {
            ExprKind::Call(callee, positional, keywords) if matches!(callee.kind, ExprKind::Name(_)) => {
                Ok((positional, keywords))
            }
            _ => Err(error("SyntaxError", "a bracket is closed that was never opened").at(source, part)),
        }
    })
}

fn span(node: &impl Ranged) -> Span {
    Span { start: node.start().into(), end: node.end().into() }
}

fn too_deep() -> Halt {
    error("SyntaxError", format!("this nests more than {} levels deep", limits::NESTING))
        .hint("split it into several statements")
}

fn deepest_bracket(text: &str) -> usize {
    let (mut lexer, mut depth, mut deepest) = (lexer::lex(text, Mode::Module), 0usize, 0);
    loop {
        match lexer.next_token() {
            TokenKind::Lpar | TokenKind::Lsqb | TokenKind::Lbrace => depth += 1,
            TokenKind::Rpar | TokenKind::Rsqb | TokenKind::Rbrace => depth = depth.saturating_sub(1),
            TokenKind::EndOfFile => return deepest,
            _ => {}
        }
        deepest = deepest.max(depth);
    }
}

impl Lowering<'_> {
    fn over<T>(source: &Rc<Source>, part: Span, lower: impl FnOnce(&mut Lowering, &str) -> Result<T>) -> Result<T> {
        if source.text.len() > limits::CELL_BYTES {
            return Err(error("SyntaxError", format!("a cell holds at most {} MB of text", limits::CELL_BYTES >> 20))
                .hint("keep data in a file, and read it with `np.load` or `np.loadtxt`"));
        }
        // Blanking what comes before the part keeps every offset true.
        let before = source.text[..part.start as usize].bytes().map(|_| '\n');
        let text = before.collect::<String>() + source.slice(part);
        // The parser takes a kilobyte of stack for each open bracket.
        if deepest_bracket(source.slice(part)) > limits::NESTING {
            return Err(too_deep().at(source, Span { end: part.start, ..part }));
        }
        let mut lowering = Lowering { source, depth: 0, in_loop: false, outer_names: None };
        // Dropping the parser's tree recurses as deeply as the text nests, which is at most once a byte.
        let stack = (1 << 20) + 512 * text.len();
        stacker::maybe_grow(stack, stack, || lower(&mut lowering, &text))
    }

    fn syntax_error(&self, broken: &ruff_python_parser::ParseError) -> Halt {
        self.place(error("SyntaxError", broken.error.to_string()), &broken.location)
    }

    fn place(&self, halt: Halt, node: &impl Ranged) -> Halt {
        let Span { start, end } = span(node);
        let inside = |offset: u32| self.source.text.floor_char_boundary(offset as usize);
        halt.at(self.source, Span::new(inside(start)..inside(end)))
    }

    fn nested<T>(&mut self, node: &impl Ranged, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == limits::NESTING {
            return Err(self.place(too_deep(), &TextRange::empty(node.start())));
        }
        self.depth += 1;
        let lowered = limits::deeper(|| lower(self));
        self.depth -= 1;
        lowered.map_err(|halt| self.place(halt, node))
    }
}
