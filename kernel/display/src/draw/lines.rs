//! A series inside a frame, and the legend.

use rustc_hash::FxHashSet;
use tiny_skia::PathBuilder;

use super::canvas::{Anchor, Canvas, Pen, Rect, polygon, text_width};
use super::layout::TICK_TEXT;
use crate::scale::Scale;
use crate::{Colour, Dash, Marker, Series};

/// Where `point` lies, as shares of the two axes.
fn shares(series: &Series, scales: [Scale; 2], point: [f64; 2]) -> [f64; 2] {
    [0, 1].map(|axis| if series.relative[axis] { point[axis] } else { scales[axis].share(point[axis]) })
}

/// The pieces of the line that lie inside the axes, as shares of them, for a frame `columns` pixels wide.
pub(crate) fn segments(series: &Series, scales: [Scale; 2], columns: f64) -> Vec<[[f64; 2]; 2]> {
    let outline = series.outline(|x| shares(series, scales, [x, 0.0])[0] * columns);
    let placed: Vec<_> = outline.into_iter().map(|point| shares(series, scales, point)).collect();
    placed.array_windows().filter_map(|&[from, to]| clip(from, to)).collect()
}

/// The points that lie inside the axes, as shares of them.
pub(crate) fn points(series: &Series, scales: [Scale; 2]) -> impl Iterator<Item = [f64; 2]> {
    series.points.iter().map(move |&point| shares(series, scales, point)).filter(|&point| clip(point, point).is_some())
}

/// The part of a segment inside the unit square, by Liang and Barsky's method.
fn clip(from: [f64; 2], to: [f64; 2]) -> Option<[[f64; 2]; 2]> {
    const SLACK: f64 = 1e-9;
    let (mut enters, mut leaves) = (0f64, 1f64);
    for axis in 0..2 {
        let step = to[axis] - from[axis];
        if !step.is_finite() || (step == 0.0 && !(-SLACK..=1.0 + SLACK).contains(&from[axis])) {
            return None;
        } else if step != 0.0 {
            let (at_start, at_end) = ((-SLACK - from[axis]) / step, (1.0 + SLACK - from[axis]) / step);
            (enters, leaves) = (enters.max(at_start.min(at_end)), leaves.min(at_start.max(at_end)));
        }
    }
    let along = |share: f64| [0, 1].map(|axis| (from[axis] * (1.0 - share) + to[axis] * share).clamp(0.0, 1.0));
    (enters <= leaves).then(|| [along(enters), along(leaves)])
}

fn pen(series: &Series) -> Pen {
    let dashes: &[f32] = match series.dash {
        Some(Dash::Dashed) => &[3.7, 1.8],
        Some(Dash::Dotted) => &[1.0, 1.6],
        Some(Dash::DashDot) => &[6.0, 1.6, 1.0, 1.6],
        Some(Dash::Solid) | None => &[],
    };
    Pen { colour: series.colour, opacity: series.opacity, width: series.width.clamp(0.5, 20.0), dashes }
}

pub(super) fn draw(canvas: &mut Canvas, series: &Series, frame: Rect, scales: [Scale; 2]) {
    let place = |[across, up]: [f64; 2]| frame.at(across, up);
    if series.dash.is_some() {
        let (mut path, mut reached) = (PathBuilder::new(), None);
        for [from, to] in segments(series, scales, f64::from(frame.width * canvas.density)) {
            let ([from_x, from_y], [to_x, to_y]) = (place(from), place(to));
            if reached.replace(to) != Some(from) {
                path.move_to(from_x, from_y);
            }
            path.line_to(to_x, to_y);
        }
        canvas.stroke(path.finish(), pen(series));
    }
    // A line through one point has no length, and would show nothing.
    if let Some(marker) = series.marker.or((series.points.len() == 1).then_some(Marker::Dot)) {
        let mut marked = FxHashSet::default();
        for at in points(series, scales).map(place).filter(|at| marked.insert(at.map(|side| side as i32))) {
            draw_marker(canvas, series, marker, at);
        }
    }
    let mut flagged = FxHashSet::default();
    for &[x, y] in series.points.iter().filter(|point| !point[1].is_finite()) {
        let [left, bottom] = place([scales[0].share(x), 0.0]);
        if frame.contains([left, bottom]) && flagged.insert(left as i32) {
            let colour = if y.is_nan() { Colour::NAN } else { Colour::INFINITY };
            canvas.block(Rect { left: left - 1.0, top: bottom - 8.0, width: 2.0, height: 8.0 }, Pen::thin(colour));
        }
    }
}

fn draw_marker(canvas: &mut Canvas, series: &Series, marker: Marker, [x, y]: [f32; 2]) {
    let radius = series.marker_size.clamp(1.0, 60.0) / 2.0;
    let pen = Pen { width: 1.5, dashes: &[], ..pen(series) };
    let shape = |corners: &[[f32; 2]]| {
        polygon(&corners.iter().map(|[across, down]| [x + across * radius, y + down * radius]).collect::<Vec<_>>())
    };
    match marker {
        Marker::Dot => canvas.fill(PathBuilder::from_circle(x, y, 0.6 * radius), pen),
        Marker::Circle => canvas.fill(PathBuilder::from_circle(x, y, radius), pen),
        Marker::Square => canvas.fill(shape(&[[-0.9, -0.9], [0.9, -0.9], [0.9, 0.9], [-0.9, 0.9]]), pen),
        Marker::Triangle => canvas.fill(shape(&[[0.0, -1.2], [1.1, 0.8], [-1.1, 0.8]]), pen),
        Marker::Diamond => canvas.fill(shape(&[[0.0, -1.2], [1.2, 0.0], [0.0, 1.2], [-1.2, 0.0]]), pen),
        Marker::Plus | Marker::Cross => {
            let arms = if marker == Marker::Plus { [[1.0, 0.0], [0.0, 1.0]] } else { [[0.9, 0.9], [0.9, -0.9]] };
            arms.into_iter().for_each(|[across, down]| canvas.stroke(shape(&[[across, down], [-across, -down]]), pen));
        }
    }
}

/// Draws the legend where it hides the least of the lines.
pub(super) fn draw_legend(canvas: &mut Canvas, all: &[Series], frame: Rect, scales: [Scale; 2]) {
    const ROW: f32 = 18.0;
    const PAD: f32 = 7.0;
    const SAMPLE: f32 = 26.0;
    let rows_that_fit = ((frame.height - 3.0 * PAD) / ROW) as usize;
    let named: Vec<_> = all.iter().filter(|series| !series.label.is_empty()).take(rows_that_fit).collect();
    let Some(widest) = named.iter().map(|series| text_width(&series.label, TICK_TEXT)).reduce(f32::max) else { return };
    let (width, height) = ((widest + SAMPLE + 3.0 * PAD).round(), named.len() as f32 * ROW + PAD);
    let pieces = all.iter().flat_map(|series| segments(series, scales, 100.0));
    let covered: FxHashSet<_> = pieces.flat_map(|segment| cells_along(segment, [100, 100])).collect();
    let place = |(across, down): (f32, f32)| Rect {
        left: (frame.left + PAD + across * (frame.width - width - 2.0 * PAD)).round(),
        top: (frame.top + PAD + down * (frame.height - height - 2.0 * PAD)).round(),
        width,
        height,
    };
    let hidden = |rect: &Rect| {
        covered.iter().filter(|&&[across, up]| rect.contains(frame.at(across as f64 / 99.0, up as f64 / 99.0))).count()
    };
    let places = [(1.0, 0.0), (0.0, 0.0), (0.0, 1.0), (1.0, 1.0), (1.0, 0.5), (0.0, 0.5), (0.5, 1.0), (0.5, 0.0)];
    let Some(rect) = places.into_iter().map(place).min_by_key(hidden) else { return };
    canvas.block(rect, Pen { opacity: 0.88, ..Pen::thin(Colour::PAPER) });
    canvas.frame(rect, Colour::GRID);
    for (row, series) in named.into_iter().enumerate() {
        let (left, middle) = (rect.left + PAD, rect.top + PAD / 2.0 + (row as f32 + 0.5) * ROW);
        if series.dash.is_some() {
            canvas.stroke(polygon(&[[left, middle], [left + SAMPLE, middle]]), pen(series));
        }
        if let Some(marker) = series.marker {
            draw_marker(canvas, series, marker, [left + SAMPLE / 2.0, middle]);
        }
        canvas.text(&series.label, [left + SAMPLE + PAD, middle], TICK_TEXT, Anchor::Start);
    }
}

/// The cells that a segment crosses, of a grid with `counts` columns and rows over the unit square.
pub(crate) fn cells_along([from, to]: [[f64; 2]; 2], counts: [usize; 2]) -> impl Iterator<Item = [usize; 2]> {
    let length = |axis: usize| ((to[axis] - from[axis]).abs() * counts[axis] as f64) as usize;
    let steps = length(0).max(length(1)) + 1;
    (0..=steps).map(move |step| {
        let along = |axis: usize| from[axis] + (to[axis] - from[axis]) * step as f64 / steps as f64;
        [0, 1].map(|axis| ((along(axis) * counts[axis] as f64) as usize).min(counts[axis] - 1))
    })
}
