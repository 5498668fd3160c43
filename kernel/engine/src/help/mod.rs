//! Help and editing aids. Takes a cell's text, a cursor as a byte offset, and the user's names;
//! gives completions and pages of help from one table. Runs nothing.

mod complete;
mod completeness;
mod cursor;
mod names;
mod table;

use itertools::Itertools;
use syclab_display::Bundle;

pub use complete::{Completion, complete};
pub use completeness::{Completeness, completeness};
pub use names::Name;
pub(crate) use names::names;

use crate::CellError;
use cursor::Cursor;
use names::Meaning;

/// Help for the name at the cursor, or else for the call or magic that the cursor is in.
pub fn inspect(code: &str, cursor: usize, names: &[Name]) -> Option<String> {
    let cursor = Cursor::new(code, cursor);
    let subjects = [Some(cursor.whole_word()), cursor.callee(), cursor.magic()];
    subjects.into_iter().flatten().find_map(|subject| describe(subject, names))
}

pub(crate) fn magic_names() -> impl Iterator<Item = &'static str> {
    table::signatures().map(|(signature, _)| signature.name()).filter(|name| name.starts_with('%'))
}

/// What `%help topic` shows. With no topic, the list of them.
pub fn page(topic: &str, names: &[Name]) -> Result<Bundle, CellError> {
    let topic = topic.trim().trim_end_matches("()");
    let text = if topic.is_empty() { Some(overview()) } else { describe(topic, names) };
    text.map(Bundle::text).ok_or_else(|| {
        let known = table::signatures().map(|(signature, _)| signature.name());
        let likeness = |name: &str| strsim::jaro(topic, name.rsplit(['.', '%']).next().unwrap_or_default());
        let nearest = known.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|name| likeness(name) > 0.8);
        let hint = nearest.map_or("`%help` lists the topics".into(), |name| format!("did you mean `{name}`?"));
        CellError::new("NameError", format!("there is no help for `{topic}`; {hint}"))
    })
}

fn describe(subject: &str, names: &[Name]) -> Option<String> {
    let entry = || table::find(&names::resolve(subject, names)).map(|(signature, topic)| topic.page(signature));
    let Some(own) = names::find(subject, names) else { return entry() };
    let typed = format!("{subject}: {}", own.type_name);
    Some(match &own.meaning {
        Meaning::Value => typed,
        Meaning::Defined(source) => source.clone(),
        Meaning::Library(path) => entry().unwrap_or(format!("{typed} {path}")),
    })
}

fn overview() -> String {
    let mut text = String::from(
        "Cells are Python with NumPy's arrays, compiled to SYCL. `%help name` or `name?` explains a name below, or one\n\
         of yours. Tab completes, and in a notebook Shift-Tab shows help. The `np.` may be left out.\n",
    );
    for (section, entries) in &table::signatures().chunk_by(|(_, topic)| topic.section) {
        text += &format!("\n{section}\n  {}", table::wrapped(entries.map(|(signature, _)| signature.name())));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first line of help at the `|`.
    fn heading(code: &str) -> Option<String> {
        let help = inspect(&code.replace('|', ""), code.find('|').unwrap(), &names::samples())?;
        help.lines().next().map(String::from)
    }

    #[test]
    fn help_is_for_the_name_at_the_cursor_or_the_call_around_it() {
        assert_eq!(heading("v = θ_o|ld + 1").unwrap(), "θ_old: float32[4, 4]");
        assert!(heading("xp.ro|ll(θ, 1)").unwrap().starts_with("np.roll("));
        assert!(heading("laplace(θ[1:, :], h=(1 + 2), |").unwrap().starts_with("laplace("));
        assert!(heading("shift(θ, |1)").unwrap().starts_with("np.roll("));
        assert_eq!(heading("θ[0].sha|pe").unwrap(), ".shape");
        assert!(heading("%%kernel --local |").unwrap().starts_with("%%kernel"));
        assert_eq!(heading("ax.set_xlabel(|").unwrap(), "plt.xlabel(label)");
        assert_eq!(heading("unknown|"), None);
    }

    #[test]
    fn the_table_lists_every_function_of_the_language() {
        let functions = crate::Session::new(Default::default()).function_names();
        let missing = functions
            .iter()
            .filter(|name| table::signatures().all(|(signature, _)| signature.name() != table::spelling(name)));
        assert_eq!(missing.format(" ").to_string(), "");
    }

    #[test]
    fn an_unknown_topic_gets_a_near_one() {
        let error = page("laplase", &[]).unwrap_err();
        assert_eq!(error.message, "there is no help for `laplase`; did you mean `laplace`?");
    }

    #[test]
    fn the_table_lists_each_name_once_and_no_function_that_the_language_lacks() {
        let names = || table::signatures().map(|(signature, _)| signature.name());
        assert_eq!(names().duplicates().format(" ").to_string(), "");
        let mut session = crate::Session::new(Default::default());
        let functions: Vec<String> = session.function_names().iter().map(|name| table::spelling(name)).collect();
        // Types and constants are values, not library functions, so they are looked up by evaluating them. Those of
        // `device` need a worker, so `tests/cells` evaluates them.
        let others =
            names().filter(|name| !name.starts_with(['%', '.']) && !functions.iter().any(|known| known == name));
        let unknown = others
            .filter(|name| !["i", "j", "k"].contains(name))
            .filter(|name| session.execute(&format!("{name};"), drop).is_err());
        assert_eq!(unknown.format(" ").to_string(), "device.name device.is_gpu");
    }
}
