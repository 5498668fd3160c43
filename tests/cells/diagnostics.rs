//! Each line of a file in `diagnostics/` is a cell, with `⏎` for a line break, whose whole message is a snapshot.

use syclab_engine::Session;

const SET_UP: &str = "%%fields
n = 5
field: float32[n, n], bc=periodic
walls: float32[n, n], bc=dirichlet(1)
whole: int32[n]
alpha, u, line = 0.1, np.ones((n, n)), np.ones(7)
counts, mask = np.zeros((n, n), np.int32), u > 0
def f(a, b=1): return a";

fn session() -> Session {
    syclab_runtime::set_worker_program(env!("CARGO_BIN_EXE_syclab"));
    Session::new(Default::default())
}

#[test]
fn the_attributes_of_the_device_that_the_help_lists_exist() {
    session().execute("device.name, device.is_gpu;", drop).expect("both are known");
}

fn messages(cells: &str) -> String {
    let mut session = session();
    session.execute(SET_UP, drop).expect("the set-up runs");
    let mut message = |cell: &str| match session.execute(&cell.replace('⏎', "\n"), drop) {
        Ok(()) => panic!("`{cell}` was accepted"),
        Err(error) => anstream::adapter::strip_str(&error.report).to_string(),
    };
    let numberless = |line: &str| !["--> cell", "::: cell"].iter().any(|place| line.trim_start().starts_with(place));
    let reports =
        cells.lines().map(|cell| message(cell).lines().filter(|line| numberless(line)).collect::<Vec<_>>().join("\n"));
    reports.collect::<Vec<_>>().join("\n\n")
}

macro_rules! snapshots {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            let cells = include_str!(concat!("diagnostics/", stringify!($name), ".txt"));
            insta::assert_snapshot!(messages(cells));
        }
    )*};
}

snapshots!(syntax, names, host_values, arrays, index_notation);
