//! A run of figures as one moving picture of bounded size.

use std::time::Duration;

use crate::encode::Frames;
use crate::{Bundle, Figure, Panel, Summary};

/// The most frames that a reel holds.
const MOST_FRAMES: usize = 40;
/// The most that an animation adds to a notebook, before base64.
const MOST_BYTES: usize = 1_500_000;

/// Evenly spaced frames from a run of unknown length, and the latest one.
#[derive(Debug)]
pub struct Reel<Frame> {
    /// Each with its number in the run, which is a multiple of `stride` or else the first one past that.
    kept: Vec<(u64, Frame)>,
    /// The latest frame, if it is not one of those.
    extra: Option<Frame>,
    stride: u64,
}

impl<Frame> Reel<Frame> {
    /// A reel for a run of about `expected` frames; 0 if that is not known.
    pub fn new(expected: u64) -> Self {
        Self { kept: Vec::new(), extra: None, stride: expected.div_ceil(MOST_FRAMES as u64).max(1) }
    }

    /// The gap between the frames that are kept.
    pub fn stride(&self) -> u64 {
        self.stride
    }

    /// The number of the next frame that would be kept.
    pub fn next_wanted(&self) -> u64 {
        self.kept.last().map_or(0, |(index, _)| (index / self.stride + 1) * self.stride)
    }

    pub fn add(&mut self, index: u64, frame: Frame) {
        self.extra = None;
        if index < self.next_wanted() {
            self.extra = Some(frame);
            return;
        }
        self.kept.push((index, frame));
        if self.kept.len() > MOST_FRAMES {
            self.thin(2 * self.stride);
        }
    }

    /// Widens the stride, and drops the frames between. Those that are left are evenly spaced if the new stride is a
    /// multiple of the old, or is longer than the run so far.
    pub fn thin(&mut self, stride: u64) {
        self.stride = stride;
        let (all, latest) = (std::mem::take(&mut self.kept), self.extra.take());
        all.into_iter().for_each(|(index, frame)| self.add(index, frame));
        self.extra = latest.or(self.extra.take());
    }

    pub fn into_frames(self) -> Vec<Frame> {
        self.kept.into_iter().map(|(_, frame)| frame).chain(self.extra).collect()
    }
}

#[derive(Debug, Clone)]
pub struct Animation {
    figures: Vec<Figure>,
    delay: Duration,
}

impl Animation {
    /// `figures`, each shown for `delay`; `None` if there are none.
    pub fn new(mut figures: Vec<Figure>, delay: Duration) -> Option<Self> {
        let last = figures.last()?;
        let (size, panels) = (last.page_size(), last.panels.len());
        figures.iter_mut().for_each(|figure| figure.size = Some(size));
        for at in 0..panels {
            hold_steady(figures.iter_mut().filter_map(|figure| figure.panels.get_mut(at)).collect());
        }
        Some(Self { figures, delay })
    }

    /// Every `stride`th figure, counted back from the last.
    fn frames(&self, stride: usize) -> Frames {
        let figures: Vec<_> = self.figures.iter().rev().step_by(stride).rev().collect();
        Frames::of(&figures, 1.0)
    }

    pub fn gif(&self) -> Vec<u8> {
        self.frames(1).gif(self.delay)
    }

    /// An animated PNG, with frames dropped if that is how it fits. One figure gives its still picture.
    pub fn bundle(&self) -> Bundle {
        let last = &self.figures[self.figures.len() - 1];
        let mut stride = 1;
        while stride < self.figures.len() {
            let frames = self.frames(stride);
            let png = frames.animated_png(self.delay.saturating_mul(stride as u32));
            if png.len() <= MOST_BYTES {
                let words = last.words();
                let count = self.figures.len().div_ceil(stride);
                let plain = format!("<animation of {count} frames, which ends with>\n{}", words.plain());
                return words.with("text/plain", plain).with_png(&png);
            }
            stride = (stride * png.len()).div_ceil(MOST_BYTES);
        }
        last.bundle()
    }
}

/// Gives one panel the same colours, or the same y axis, in every frame, so that what moves is the data. Where that
/// would flatten most frames, as when a spike decays or a run blows up, each keeps its own range.
fn hold_steady(mut frames: Vec<&mut Panel>) {
    let range_of =
        |panel: &Panel| panel.field.as_ref().map_or_else(|| panel.data_range(1), |field| field.summary.range);
    let ranges: Vec<_> = frames.iter().filter_map(|panel| range_of(panel)).collect();
    let Some((low, high)) = Summary::of(ranges.iter().flat_map(|&range| <[f64; 2]>::from(range))).range else { return };
    let flattened = ranges.iter().filter(|range| range.1 - range.0 < 0.2 * (high - low)).count();
    if 2 * flattened <= ranges.len() {
        for panel in &mut frames {
            *panel.field.as_mut().map_or(&mut panel.y.shared_range, |field| &mut field.shared_range) =
                Some((low, high));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reel_keeps_the_first_the_last_and_even_steps_between() {
        for (count, expected) in [(3, 0), (41, 0), (1000, 0), (1000, 1000), (1000, 90)] {
            let mut reel = Reel::new(expected);
            (0..count).for_each(|index| reel.add(index, index));
            let kept = reel.into_frames();
            assert_eq!((kept[0], kept[kept.len() - 1]), (0, count - 1));
            assert!((count.min(20)..=42).contains(&(kept.len() as u64)), "{kept:?}");
            assert!(kept[..kept.len() - 1].array_windows().all(|[a, b]| b - a == kept[1]), "{kept:?}");
        }
    }
}
