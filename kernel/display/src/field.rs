//! A grid of values to be shown as colours, and how a large one is made small without losing its extremes.

use std::sync::Arc;

use ndarray::{Array2, ArrayView2};

use crate::scale::{Scale, round_step};
use crate::{Colour, Colourmap, short_number};

/// The finite range of some values, and how many lie outside any range.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Summary {
    pub range: Option<(f64, f64)>,
    pub nan: u64,
    pub infinite: u64,
}

impl Summary {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let (mut low, mut high, mut nan, mut infinite) = (f64::INFINITY, f64::NEG_INFINITY, 0, 0);
        for value in values {
            if value.is_finite() {
                (low, high) = (if value < low { value } else { low }, if value > high { value } else { high });
            } else if value.is_nan() {
                nan += 1;
            } else {
                infinite += 1;
            }
        }
        Self { range: (low <= high).then_some((low, high)), nan, infinite }
    }

    pub fn merged(self, other: Self) -> Self {
        let ends = [self.range, other.range].into_iter().flatten().flat_map(<[f64; 2]>::from);
        Self { range: Self::of(ends).range, nan: self.nan + other.nan, infinite: self.infinite + other.infinite }
    }

    /// "3 NaN" and "1 infinite", each with its colour, where there are any.
    pub fn faults(&self) -> impl Iterator<Item = (Colour, String)> + use<> {
        let kinds = [(self.nan, Colour::NAN, "NaN"), (self.infinite, Colour::INFINITY, "infinite")];
        kinds.into_iter().filter(|kind| kind.0 > 0).map(|(count, colour, name)| (colour, format!("{count} {name}")))
    }

    pub(crate) fn describe(&self) -> String {
        let range = self.range.map(|(low, high)| format!("from {} to {}", short_number(low, 4), short_number(high, 4)));
        let parts: Vec<_> = range.into_iter().chain(self.faults().map(|(_, count)| count)).collect();
        if parts.is_empty() { "empty".into() } else { parts.join(", ") }
    }
}

/// How finely a large array is drawn.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Enough for a picture that may be saved at twice the page's resolution.
    Still,
    /// About a block for each pixel of a heatmap on the page.
    Frame,
}

impl Detail {
    /// The rows and columns of a block of an array of `shape`.
    pub fn blocks(self, shape @ [rows, columns]: [usize; 2]) -> [usize; 2] {
        match self {
            Self::Still => shape.map(|extent| extent.div_ceil(if rows.min(columns) <= 256 { 1024 } else { 512 })),
            Self::Frame => {
                let side = rows.div_ceil(340).max(columns.div_ceil(512));
                // A long, thin array is not drawn to scale.
                shape.map(|extent| side.min(extent.div_ceil(64)))
            }
        }
    }
}

/// The least and greatest value of each block of an array. Both are NaN for a block that holds one.
pub struct Envelope {
    pub low: Array2<f64>,
    pub high: Array2<f64>,
}

impl Envelope {
    pub fn of(values: ArrayView2<f64>, [block_rows, block_columns]: [usize; 2]) -> Self {
        let shape = (values.nrows().div_ceil(block_rows), values.ncols().div_ceil(block_columns));
        let (mut low, mut high) =
            (Array2::from_elem(shape, f64::INFINITY), Array2::from_elem(shape, f64::NEG_INFINITY));
        for (row, line) in values.as_standard_layout().rows().into_iter().enumerate() {
            let blocks = line.as_slice().unwrap_or_default().chunks(block_columns);
            for ((block, low), high) in blocks.zip(low.row_mut(row / block_rows)).zip(high.row_mut(row / block_rows)) {
                for &value in block {
                    *low = if value < *low || value.is_nan() { value } else { *low };
                    *high = if value > *high || value.is_nan() { value } else { *high };
                }
            }
        }
        Self { low, high }
    }

    /// One value for each block: `low + high - level`, held between the two, where `level` is the middle of the
    /// blocks around. On a slope that is the block's own middle; with a lone spike or dip, it is that value.
    pub fn values(&self) -> Array2<f64> {
        let middles = &self.low / 2.0 + &self.high / 2.0;
        Array2::from_shape_fn(middles.dim(), |(row, column)| {
            let (low, high, middle) = (self.low[[row, column]], self.high[[row, column]], middles[[row, column]]);
            if !middle.is_finite() {
                return if high == f64::INFINITY { high } else { low };
            }
            // Two away, since a spike may also be in the next block, where blocks overlap.
            let around =
                [(row.wrapping_sub(2), column), (row + 2, column), (row, column.wrapping_sub(2)), (row, column + 2)];
            let finite = around.into_iter().filter_map(|at| middles.get(at)).filter(|value| value.is_finite());
            let (sum, count) = finite.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
            let level = if count > 0.0 { sum / count } else { middle };
            (middle + (middle - level)).max(low).min(high)
        })
    }
}

/// Where a field's rows, or its columns, lie along an axis. The positions rise, or they fall.
#[derive(Debug, Clone, Default)]
pub struct Ruler {
    pub(crate) centres: Vec<f64>,
    /// One more than the centres.
    pub(crate) edges: Vec<f64>,
}

impl Ruler {
    /// `count` cells of one width, from the edge `start` to the edge `end`.
    pub fn even(start: f64, end: f64, count: usize) -> Self {
        Self::from_edges(
            (0..=count).map(|index| start + (end - start) * (index as f64 / count.max(1) as f64)).collect(),
        )
    }

    pub fn from_edges(edges: Vec<f64>) -> Self {
        Self { centres: midpoints(&edges).collect(), edges }
    }

    pub fn from_centres(centres: Vec<f64>) -> Self {
        let (first, last) = match centres[..] {
            [] => return Self::default(),
            [only] => (only - 0.5, only + 0.5),
            [first, .., last] => (1.5 * first - 0.5 * centres[1], 1.5 * last - 0.5 * centres[centres.len() - 2]),
        };
        Self { edges: [first].into_iter().chain(midpoints(&centres)).chain([last]).collect(), centres }
    }

    /// The same span, with its cells taken `block` at a time.
    fn in_blocks(&self, block: usize) -> Self {
        if block == 1 {
            return self.clone();
        }
        let starts = self.edges.iter().take(self.centres.len()).step_by(block);
        Self::from_edges(starts.chain(self.edges.last()).copied().collect())
    }

    /// The same span in `count` cells, each of which takes an equal share of the old ones.
    pub fn in_cells(&self, count: usize) -> Self {
        let old = self.centres.len();
        if count == old || old == 0 {
            return self.clone();
        }
        let edge = |index: usize| {
            let position = (index * old) as f64 / count.max(1) as f64;
            let before = (position as usize).min(old - 1);
            self.edges[before] + (self.edges[before + 1] - self.edges[before]) * (position - before as f64)
        };
        Self::from_edges((0..=count).map(edge).collect())
    }

    /// The cell that holds `position`.
    pub(crate) fn cell(&self, position: f64) -> Option<usize> {
        passed(&self.edges, position).checked_sub(1).filter(|&cell| cell < self.centres.len())
    }

    /// The cells whose centres lie either side of `position`, and how far it is towards the second.
    pub(crate) fn between(&self, position: f64) -> Option<(usize, usize, f64)> {
        self.cell(position)?;
        let after = passed(&self.centres, position);
        let (before, after) = (after.saturating_sub(1), after.min(self.centres.len() - 1));
        let gap = self.centres[after] - self.centres[before];
        Some((before, after, if gap == 0.0 { 0.0 } else { (position - self.centres[before]) / gap }))
    }
}

fn midpoints(positions: &[f64]) -> impl Iterator<Item = f64> {
    positions.array_windows().map(|[a, b]| a / 2.0 + b / 2.0)
}

/// How many of `marks` come no later than `position`, in their own direction.
fn passed(marks: &[f64], position: f64) -> usize {
    let rising = marks.first() <= marks.last();
    marks.partition_point(|&mark| if rising { mark <= position } else { mark >= position })
}

/// The bands of a filled contour plot.
#[derive(Debug, Clone)]
pub enum Levels {
    /// At most about so many, between round values.
    Count(usize),
    At(Vec<f64>),
}

/// A heatmap. Rows lie along y, and columns along x.
#[derive(Debug, Clone, Default)]
pub struct Field {
    pub values: Arc<Array2<f64>>,
    pub x: Ruler,
    pub y: Ruler,
    /// Of the whole array, which `values` may stand for.
    pub summary: Summary,
    /// What it shows, such as `float32[512, 512]`.
    pub subject: String,
    /// By default, one that diverges if the values straddle zero.
    pub colourmap: Option<Colourmap>,
    pub limits: [Option<f64>; 2],
    /// A range that the colours should also cover, so that several pictures can be compared.
    pub shared_range: Option<(f64, f64)>,
    pub log: bool,
    pub levels: Option<Levels>,
    /// Whether values are interpolated between the cells' centres.
    pub smooth: bool,
    /// The colour bar's label; `None` for no bar.
    pub colour_bar: Option<String>,
}

impl Field {
    /// `values` on axes of indices, with a colour bar.
    pub fn new(values: Array2<f64>) -> Self {
        let [y, x] = [values.nrows(), values.ncols()].map(|count| Ruler::even(-0.5, count as f64 - 0.5, count));
        let summary = Summary::of(values.iter().copied());
        Self { values: Arc::new(values), x, y, summary, colour_bar: Some(String::new()), ..Self::default() }
    }

    /// The colour of each value, in row-major order.
    pub fn colours(&self) -> Vec<Colour> {
        let shading = self.shading();
        self.values.iter().map(|&value| shading.colour(value)).collect()
    }

    /// The same picture in at most `most` rows and columns.
    pub(crate) fn within(&self, most: [usize; 2]) -> Self {
        let blocks = [0, 1].map(|axis| self.values.shape()[axis].div_ceil(most[axis].max(1)).max(1));
        if blocks == [1, 1] {
            return self.clone();
        }
        let values = Arc::new(Envelope::of(self.values.view(), blocks).values());
        Self { values, y: self.y.in_blocks(blocks[0]), x: self.x.in_blocks(blocks[1]), ..self.clone() }
    }

    /// The positions that the axes should cover: x's, then y's.
    pub(crate) fn spans(&self) -> [&[f64]; 2] {
        [&self.x, &self.y]
            .map(|ruler| if self.smooth && ruler.centres.len() > 1 { &ruler.centres[..] } else { &ruler.edges })
    }

    pub(crate) fn shading(&self) -> Shading {
        let range = if self.log {
            Summary::of(self.values.iter().copied().filter(|&value| value > 0.0)).range
        } else {
            self.summary.merged(Summary { range: self.shared_range, ..Summary::default() }).range
        };
        let (low, high) = range.unwrap_or((0.0, 1.0));
        let (low, high) = (self.limits[0].unwrap_or(low), self.limits[1].unwrap_or(high));
        let is_free = self.limits == [None, None] && !matches!(self.levels, Some(Levels::At(_)));
        // A slight undershoot is no reason to give half the colours to negative values.
        let straddles = (-low).min(high) > 0.02 * (-low).max(high);
        let diverges = self.colourmap.is_none() && straddles && (is_free || low == -high);
        let reach = (-low).max(high);
        let mut scale = if diverges { Scale::new(-reach, reach, false) } else { Scale::new(low, high, self.log) };
        let mut bands = match &self.levels {
            None => Vec::new(),
            Some(Levels::At(levels)) => levels.clone(),
            Some(Levels::Count(count)) => round_levels(scale, *count),
        };
        match bands[..] {
            [first, .., last] => scale = Scale::new(first, last, self.log),
            _ => bands.clear(),
        }
        let map = self.colourmap.unwrap_or(if diverges { Colourmap::DIVERGING } else { Colourmap::SEQUENTIAL });
        Shading { scale, bands, shades: (0..=255).map(|shade| map.at(f64::from(shade) / 255.0)).collect() }
    }
}

fn round_levels(scale: Scale, count: usize) -> Vec<f64> {
    let count = count.clamp(1, 256);
    if scale.log {
        return (0..=count).map(|level| scale.value(level as f64 / count as f64)).collect();
    }
    let (low, high) = scale.bounds();
    let step = round_step((high - low) / (1.4 * count as f64));
    ((low / step + 1e-6).floor() as i64..=(high / step - 1e-6).ceil() as i64).map(|level| level as f64 * step).collect()
}

/// How values become colours.
pub(crate) struct Shading {
    pub scale: Scale,
    /// The edges of the bands: none, or at least two.
    pub bands: Vec<f64>,
    shades: Vec<Colour>,
}

impl Shading {
    pub fn colour(&self, value: f64) -> Colour {
        if !value.is_finite() {
            return if value.is_nan() { Colour::NAN } else { Colour::INFINITY };
        }
        let shown = if self.bands.is_empty() {
            value
        } else {
            let above = passed(&self.bands, value).clamp(1, self.bands.len() - 1);
            self.bands[above - 1] / 2.0 + self.bands[above] / 2.0
        };
        // The cast saturates, which holds values outside the limits at the ends of the map.
        self.shades[usize::from((self.scale.share(shown) * 255.0 + 0.5) as u8)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shrinking_keeps_a_slope_and_every_lone_value() {
        let mut values = Array2::from_shape_fn((41, 41), |(row, _)| row as f64);
        values[[9, 9]] = 1000.0;
        values[[33, 9]] = 20.0;
        values[[40, 40]] = f64::NAN;
        values[[20, 30]] = f64::NEG_INFINITY;
        let small = Envelope::of(values.view(), [4, 4]).values();
        assert_eq!(small.dim(), (11, 11));
        assert_eq!(small[[5, 2]], 21.5);
        assert_eq!([small[[2, 2]], small[[8, 2]]], [998.5, 21.875]);
        assert!(small[[10, 10]].is_nan() && small[[5, 7]] == f64::NEG_INFINITY);
    }

    #[test]
    fn the_map_diverges_about_zero_only_if_the_values_straddle_it() {
        let shading = |low: f64| Field::new(ndarray::array![[low, 4.0]]).shading();
        assert_eq!(
            (shading(-1.0).colour(0.0), shading(-1.0).scale.bounds()),
            (Colourmap::DIVERGING.at(128.0 / 255.0), (-4.0, 4.0))
        );
        assert_eq!(
            (shading(-1e-9).colour(0.0), shading(-1e-9).scale.bounds()),
            (Colourmap::SEQUENTIAL.at(0.0), (-1e-9, 4.0))
        );
    }
}
