//! The analysis, on programs built by hand and at random: the values that it gives, and the shape of its stages.

mod model;

use std::collections::BTreeSet;

use itertools::Itertools;
use syclab_lang::ir::{Access, Assign, BinaryOp, Buffer, BufferId, DType, Expr, Statement, Usm, Var, philox};

use super::{Fusion, Run, fuse};
use model::Machine;

const COUNTER: Var = Var { id: 0, dtype: DType::I64 };

fn buffer(id: u64, shape: &[usize]) -> Buffer {
    Buffer { id: BufferId(id), dtype: DType::I64, shape: shape.into(), usm: Usm::Device }
}

fn index(axis: usize, offset: i64) -> Expr {
    Expr::axis(axis).with(BinaryOp::Add, offset)
}

fn at(buffer: &Buffer, at: impl IntoIterator<Item = Expr>) -> Access {
    Access { buffer: buffer.clone(), at: at.into_iter().collect() }
}

fn slice(buffer: &Buffer, starts: &[i64]) -> Access {
    at(buffer, starts.iter().enumerate().map(|(axis, &start)| index(axis, start)))
}

/// A sum in which no two terms can change places unnoticed.
fn mix(loads: impl IntoIterator<Item = Access>) -> Expr {
    let terms = loads.into_iter().map(Expr::load);
    terms.reduce(|sum, term| sum.with(BinaryOp::Mul, 31).binary(BinaryOp::Add, &term)).unwrap()
}

fn assign(target: Access, extents: &[usize], value: Expr) -> Statement {
    Statement::Assign(Assign { target, extents: extents.into(), value, groups: None, line: 1 })
}

fn five_point(to: &Buffer, from: &Buffer) -> Statement {
    let taps = [[1, 1], [0, 1], [2, 1], [1, 0], [1, 2]].map(|starts| slice(from, &starts));
    assign(slice(to, &[1, 1]), &[to.shape[0] - 2, to.shape[1] - 2], mix(taps))
}

/// Fuses `turns` turns, runs them and one more, and compares the buffers with what the statements themselves give.
fn check(body: &[Statement], buffers: &[Buffer], turns: u64, tile: i64) -> Option<Fusion> {
    let live: BTreeSet<_> = buffers.iter().map(|buffer| buffer.id).collect();
    let run = Run { turns: Some((COUNTER, turns)), followers: &[body], is_flat: tile == 3, ..Run::new(body, &live) };
    let fusion = fuse(run).ok()?;
    let turn = |machine: &mut Machine, turn: u64| {
        machine.run(&[Statement::Set(COUNTER, Expr::int(turn as i64))]);
        machine.run(body);
    };
    let mut plain = Machine::default();
    buffers.iter().for_each(|buffer| plain.fill(buffer));
    let mut fused = plain.clone();
    (0..=turns).for_each(|count| turn(&mut plain, count));
    fused.launch(&fusion, [tile, tile + 1, tile + 2]);
    turn(&mut fused, turns);
    assert!(plain.memory == fused.memory, "{turns} turns differ: {body:?}");
    assert!(plain.vars.iter().all(|(var, value)| fused.vars[var] == *value));
    Some(fusion)
}

fn formulas(fusion: &Fusion) -> usize {
    fusion.stages.iter().filter_map(|stage| stage.formula()).count()
}

#[test]
fn each_turn_of_a_stencil_is_one_stage() {
    let u = buffer(1, &[17, 20]);
    let fusion = check(&[five_point(&u, &u)], std::slice::from_ref(&u), 4, 5).unwrap();
    assert_eq!((formulas(&fusion), fusion.halo(), fusion.spares.len()), (4, ([4, 0, 4], [4, 0, 4]), 1));
    assert!(fusion.stages[..4].iter().all(|stage| stage.window == 3));
}

#[test]
fn a_swapped_pair_reads_one_array_and_writes_one() {
    let (u, v) = (buffer(1, &[17, 20]), buffer(2, &[17, 20]));
    for (turns, spares) in [(1, 0), (2, 1), (3, 0)] {
        let body = [five_point(&v, &u), Statement::Swap(u.clone(), v.clone())];
        let fusion = check(&body, &[u.clone(), v.clone()], turns, 4).unwrap();
        let loaded = fusion.stages.iter().filter(|stage| stage.field().is_some() && !stage.edge_only).count();
        assert_eq!((loaded, fusion.stores.len(), fusion.spares.len()), (1, 1, spares));
    }
}

#[test]
fn copies_at_the_edges_add_no_stage_and_one_point_of_halo() {
    let p = buffer(1, &[19, 19]);
    let row = |y| at(&p, [Expr::int(y), index(0, 0)]);
    let column = |x| at(&p, [index(0, 0), Expr::int(x)]);
    let edges = [(column(0), column(1)), (column(18), column(17)), (row(0), row(1)), (row(18), row(17))];
    let body = [five_point(&p, &p)].into_iter().chain(edges.map(|(to, from)| assign(to, &[19], Expr::load(from))));
    let fusion = check(&body.collect_vec(), std::slice::from_ref(&p), 5, 6).unwrap();
    assert_eq!((formulas(&fusion), fusion.halo(), fusion.periodic), (6, ([6, 0, 6], [6, 0, 6]), [false; 3]));
}

#[test]
fn rolls_and_ghost_cells_make_an_axis_periodic() {
    let u = buffer(1, &[15, 18]);
    let rolled = [-1, 1].map(|by| at(&u, [index(0, 0), index(1, by).with(BinaryOp::Wrap, 18)]));
    let ghost = assign(at(&u, [Expr::int(0), index(0, 0)]), &[18], mix([at(&u, [Expr::int(13), index(0, 0)])]));
    let fusion = check(&[assign(Access::whole(&u), &[15, 18], mix(rolled)), ghost], std::slice::from_ref(&u), 3, 4);
    assert_eq!(fusion.unwrap().periodic, [true, false, true]);
}

#[test]
fn a_source_is_a_hole_and_a_receiver_is_a_store() {
    let (u, trace) = (buffer(1, &[60, 60]), buffer(2, &[5]));
    let point = |y, x| at(&u, [Expr::int(y), Expr::int(x)]);
    let source = assign(point(30, 30), &[], mix([point(30, 30)]).binary(BinaryOp::Add, &Expr::var(COUNTER)));
    let receiver = assign(at(&trace, [Expr::var(COUNTER)]), &[], mix([point(30, 32)]));
    let fusion = check(&[five_point(&u, &u), source, receiver], &[u.clone(), trace], 3, 30).unwrap();
    let holes = fusion.stages.iter().filter_map(|stage| Some(stage.formula()?.holes.len())).collect_vec();
    assert_eq!((holes, fusion.stores.len()), (vec![1, 1, 1], 4));
}

#[test]
fn a_source_in_a_branch_and_a_line_of_receivers_fuse() {
    let (u, wavelet, traces) = (buffer(1, &[40, 40]), buffer(2, &[2]), buffer(3, &[5, 13]));
    let (turn, point) = (Expr::var(COUNTER), at(&u, [Expr::int(4), Expr::int(20)]));
    let source = assign(point.clone(), &[], mix([point, at(&wavelet, [turn.clone()])]));
    let early = Statement::If { condition: turn.with(BinaryOp::Lt, 2), then: vec![source], otherwise: Vec::new() };
    let every_third = at(&u, [Expr::int(3), index(0, 0).with(BinaryOp::Mul, 3).with(BinaryOp::Add, 1)]);
    let receivers = assign(at(&traces, [turn, index(0, 0)]), &[13], mix([every_third]));
    let fusion = check(&[five_point(&u, &u), early, receivers], &[u.clone(), wavelet, traces], 4, 7).unwrap();
    assert!(fusion.unless.is_empty());
}

#[test]
fn a_rare_branch_is_left_to_the_host() {
    let u = buffer(1, &[20, 20]);
    let condition = Expr::var(COUNTER).with(BinaryOp::Mod, 100).with(BinaryOp::Eq, 99);
    let rare = Statement::If { condition, then: vec![five_point(&u, &u)], otherwise: Vec::new() };
    let fusion = check(&[five_point(&u, &u), rare], std::slice::from_ref(&u), 3, 7).unwrap();
    assert_eq!((fusion.unless.len(), formulas(&fusion)), (3, 3));
}

#[test]
fn a_history_of_rows_is_written_in_place() {
    let u = buffer(1, &[40, 90]);
    let row = |later, start| at(&u, [Expr::var(COUNTER).with(BinaryOp::Add, later), index(0, start)]);
    let fusion =
        check(&[assign(row(1, 1), &[88], mix([row(0, 0), row(0, 2)]))], std::slice::from_ref(&u), 4, 9).unwrap();
    assert_eq!((fusion.extents, fusion.stores.len(), fusion.spares.len()), ([1, 1, 90], 4, 0));
}

#[test]
fn a_transpose_of_what_the_run_wrote_splits_it() {
    let (u, v) = (buffer(1, &[40, 40]), buffer(2, &[40, 40]));
    let body = [five_point(&u, &u), assign(Access::whole(&v), &[40, 40], mix([at(&u, [index(1, 0), index(0, 0)])]))];
    let live = [u.id, v.id].into();
    let run = Run::new(&body, &live);
    assert_eq!(fuse(run).unwrap_err().at, 1);
}

/// Builds programs from a seed.
struct Dice {
    seed: u64,
    rolls: u64,
}

impl Dice {
    fn roll(&mut self, sides: usize) -> usize {
        self.rolls += 1;
        philox(self.seed, 0, self.rolls)[0] as usize % sides
    }

    /// A subscript near `start + step · index` that stays inside `extent` for all `count` indices.
    fn subscript(&mut self, axis: usize, (start, step, count): (usize, usize, usize), extent: usize) -> Expr {
        let room = extent.saturating_sub(step * (count - 1) + 1) as i64;
        let first = start as i64 + self.roll(5) as i64 - 2;
        let from = |first: i64| Expr::axis(axis).with(BinaryOp::Mul, step as i64).with(BinaryOp::Add, first);
        match self.roll(12) {
            0 => from(first).with(BinaryOp::Wrap, extent as i64),
            1 => from(first).with(BinaryOp::Mirror, extent as i64),
            2 if count == 1 => Expr::int(room - first.clamp(0, room)),
            3.. if step * (count - 1) < extent => from(first.clamp(0, room)),
            _ => from(first).with(BinaryOp::Max, 0).with(BinaryOp::Min, extent as i64 - 1),
        }
    }

    fn statement(&mut self, buffers: &[Buffer], rank: usize) -> Statement {
        let (target, scalar) = (&buffers[self.roll(buffers.len())], Var { id: 1, dtype: DType::I64 });
        match self.roll(12) {
            0 => return Statement::Swap(buffers[0].clone(), buffers[1].clone()),
            1 => return Statement::Set(scalar, Expr::var(scalar).binary(BinaryOp::Sub, &Expr::var(COUNTER))),
            _ => {}
        }
        let spans = target.shape[target.shape.len() - rank..].iter().map(|&extent| match self.roll(8) {
            0 => ([0, extent - 1, extent / 2][self.roll(3)], 1, 1),
            1 => (1, 2, (extent - 1) / 2),
            2..5 => (0, 1, extent),
            _ => (1, 1, extent - 1 - self.roll(2)),
        });
        let spans = spans.collect_vec();
        let plane =
            |dice: &mut Self, buffer: &Buffer| (buffer.shape.len() > rank).then(|| Expr::int(dice.roll(2) as i64));
        let written = spans.iter().enumerate().map(|(axis, &(start, step, _))| {
            Expr::axis(axis).with(BinaryOp::Mul, step as i64).with(BinaryOp::Add, start as i64)
        });
        let written = at(target, plane(self, target).into_iter().chain(written));
        let reads = (0..1 + self.roll(3)).map(|_| {
            let read = &buffers[self.roll(buffers.len())];
            let extents = read.shape[read.shape.len() - rank..].iter().enumerate();
            let subscripts = extents.map(|(axis, &extent)| self.subscript(axis, spans[axis], extent)).collect_vec();
            at(read, plane(self, read).into_iter().chain(subscripts))
        });
        let value = mix(reads.collect_vec());
        let extra = [Expr::var(scalar), Expr::axis(0), Expr::int(0), Expr::int(0), Expr::int(0)][self.roll(5)].clone();
        assign(written, &spans.iter().map(|span| span.2).collect_vec(), value.binary(BinaryOp::Add, &extra))
    }
}

#[test]
fn random_runs_give_the_same_values() {
    let cases = 400;
    let fused = (0..cases).filter(|&seed| {
        let mut dice = Dice { seed, rolls: 0 };
        let rank = [1, 1, 2, 2, 2, 3][dice.roll(6)];
        let shape = (0..rank).map(|_| 6 + dice.roll([50, 8, 1][rank - 1])).collect_vec();
        let smaller = shape.iter().map(|extent| extent - dice.roll(3)).collect_vec();
        let buffers = [buffer(1, &shape), buffer(2, &shape), buffer(3, &smaller), buffer(4, &[&[2], &*shape].concat())];
        let body = (0..1 + dice.roll(5)).map(|_| dice.statement(&buffers, rank)).collect_vec();
        check(&body, &buffers, 1 + dice.roll(3) as u64, 2 + dice.roll(5) as i64).is_some()
    });
    assert!(fused.count() as u64 > cases * 3 / 4);
}
