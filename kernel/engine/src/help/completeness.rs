//! Takes what a console's user has typed, and says whether Enter should run it or start another line.
//! As in Python's own console, a blank line ends a block, and here also a cell magic.

use ruff_python_ast::Stmt;
use ruff_python_parser::InterpolatedStringErrorType::UnterminatedTripleQuotedString;
use ruff_python_parser::{LexicalErrorType, Mode, ParseErrorType, parse_unchecked};
use syclab_lang::magic::{self, Magic, Part};
use syclab_lang::{Source, Span};

/// Longer input was pasted whole. It is left to the evaluator, which guards against deep nesting.
const LONGEST_TYPED: usize = 10_000;

#[derive(Debug, PartialEq)]
pub enum Completeness {
    Complete,
    Incomplete {
        indent: String,
    },
    /// More lines cannot mend it. Running it gives the error.
    Invalid,
}

pub fn completeness(code: &str) -> Completeness {
    let last_line = code.rsplit('\n').next().unwrap_or_default();
    let ends_blank = last_line.trim().is_empty();
    let more_if = |wanted: bool| {
        let indent = &last_line[..last_line.len() - last_line.trim_start().len()];
        let deeper = if last_line.trim_end().ends_with([':', '{']) { "    " } else { "" };
        if wanted { Completeness::Incomplete { indent: format!("{indent}{deeper}") } } else { Completeness::Complete }
    };
    if code.len() > LONGEST_TYPED {
        return Completeness::Complete;
    }
    let source = Source::new(String::new(), code);
    let code = match magic::split(&source, Span::new(0..code.len())).pop() {
        Some(Part::Code(span)) => source.slice(span),
        Some(Part::Magic(Magic { body: Some(_), .. })) => {
            // A brace in a C++ string or comment could hold the cell open for ever, so three blank lines always end it.
            let in_braces = code.matches('{').count() > code.matches('}').count();
            return more_if(!ends_blank || in_braces && code[code.trim_end().len()..].matches('\n').count() < 3);
        }
        Some(Part::Magic(_) | Part::Help(_)) | None => return Completeness::Complete,
    };

    let parsed = parse_unchecked(code, Mode::Module.into());
    let Some(first) = parsed.errors().first() else {
        let last = parsed.syntax().as_module().and_then(|module| module.body.last());
        let in_block =
            matches!(last, Some(Stmt::For(_) | Stmt::While(_) | Stmt::If(_) | Stmt::FunctionDef(_) | Stmt::With(_)));
        return more_if(in_block && !ends_blank);
    };
    let rest = code.get(first.location.start().into()..).unwrap_or_default();
    let open = match &first.error {
        ParseErrorType::Lexical(LexicalErrorType::UnclosedStringError) => {
            let quotes = rest.trim_start_matches(char::is_alphabetic);
            quotes.starts_with("\"\"\"") || quotes.starts_with("'''")
        }
        ParseErrorType::Lexical(LexicalErrorType::Eof) => true,
        ParseErrorType::Lexical(LexicalErrorType::LineContinuationError) => last_line.ends_with('\\'),
        error if error.to_string().starts_with("Expected an indented block") => rest.trim().is_empty() && !ends_blank,
        ParseErrorType::Lexical(LexicalErrorType::FStringError(error)) => *error == UnterminatedTripleQuotedString,
        _ => false,
    };
    if open { more_if(true) } else { Completeness::Invalid }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn open_brackets_strings_blocks_and_cell_magics_ask_for_more() {
        for (code, indent) in [
            ("for t in range(3):", "    "),
            ("for t in range(3):  # steps", ""),
            ("def f(u):\n    if u:", "        "),
            ("def f(u):\n    return u", "    "),
            ("u = zeros((4,", ""),
            ("u = (1 +\n", ""),
            ("u = [[1, 2],\n     [3, 4]", "     "),
            ("s = '''one", ""),
            ("s = f\"\"\"one", ""),
            ("x = 1 + \\", ""),
            ("%%fields\nn = 4", ""),
            ("%%sycl\nint main() {\n", ""),
        ] {
            assert_eq!(completeness(code), Completeness::Incomplete { indent: indent.into() }, "{code:?}");
        }
    }

    #[test]
    fn whole_statements_run() {
        let blocks = ["for t in range(3):\n    t\n    ", "%%fields\nn = 4\n", "%%sycl\nputs(\"{\");\n\n\n"];
        for code in ["", "x = 1", "%device cpu", "laplace?", "%%time?", "x = (1,\n 2)"].iter().chain(&blocks) {
            assert_eq!(completeness(code), Completeness::Complete, "{code:?}");
        }
        assert_eq!(completeness(&"-(".repeat(LONGEST_TYPED)), Completeness::Complete);
        for (open, close) in [("-", ""), ("[", "]")] {
            let levels = (LONGEST_TYPED - 1) / (open.len() + close.len());
            assert_eq!(
                completeness(&format!("{}1{}", open.repeat(levels), close.repeat(levels))),
                Completeness::Complete
            );
        }
    }

    #[test]
    fn mistakes_are_not_waited_on() {
        for code in ["x = = 1", "x = 1 +", "s = 'one", "f(1))", "for t in range(3):\n    "] {
            assert_eq!(completeness(code), Completeness::Invalid, "{code:?}");
        }
    }
}
