//! The numbers that a likelihood needs, in standard units. Every explanation fills the same places,
//! so draws of different explanations are rows of one table.

use super::{Fault, Frame, Mixture};

macro_rules! places {
    ($($(#[$doc:meta])* $place:ident = $name:literal,)+) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Place { $($place,)+ }
        $($(#[$doc])* pub(super) const $place: usize = Place::$place as usize;)+
        const NAMES: &[&str] = &[$($name,)+];
    };
}

places! {
    /// The index of the [`Fault`].
    FAULT = "fault",
    DIMORPHIC = "dimorphic",
    /// 1 if the first curve is the females'. It is the larger one, if either is.
    FEMALE_FIRST = "female_first",
    /// The first sex's share of the unsexed.
    SHARE = "share",
    LOG_RATIO = "log_ratio",
    /// Each sex's curve is `size * f(shift + stretch * age)`.
    SIZE_1 = "size_1",
    SHIFT_1 = "shift_1",
    STRETCH_1 = "stretch_1",
    SIZE_2 = "size_2",
    SHIFT_2 = "shift_2",
    STRETCH_2 = "stretch_2",
    LOG_SIGMA = "log_sigma",
    POWER = "power",
    SKEW = "skew",
    TAIL = "tail",
    /// The standard deviation of true ages about a whole age.
    AGE_SPREAD = "age_spread",
    /// The weights of the season's sine and cosine.
    SEASON_1 = "season_1",
    SEASON_2 = "season_2",
    /// How animals of one sex differ in log size, log rate and first age.
    SD_SIZE = "sd_size",
    SD_RATE = "sd_rate",
    SD_OFFSET = "sd_offset",
    CORRELATION = "correlation",
    /// What these mean depends on the [`Fault`].
    FAULT_1 = "fault_1",
    FAULT_2 = "fault_2",
    FAULT_3 = "fault_3",
}

/// Where the parts of no fixed length lie: they follow the places above.
#[derive(Debug, Clone)]
pub(super) struct Layout {
    /// The population curve's parameters.
    pub curve: std::ops::Range<usize>,
    /// Each covariate's effect on log size.
    pub slopes: std::ops::Range<usize>,
    /// For each coarser step, the share rounded to it of the sizes that got past the step before.
    pub heaps: std::ops::Range<usize>,
}

impl Layout {
    pub fn new(mixture: &Mixture, frame: &Frame) -> Self {
        let curve = NAMES.len()..NAMES.len() + mixture.curve.dimension();
        let slopes = curve.end..curve.end + frame.centres.len();
        Self { heaps: slopes.end..slopes.end + frame.steps.len() - 1, curve, slopes }
    }

    pub fn width(&self) -> usize {
        self.heaps.end
    }

    /// The name of each place, with the dot that hides it from users.
    pub fn names(&self) -> Vec<String> {
        let parts = [("curve", &self.curve), ("slope", &self.slopes), ("heap", &self.heaps)];
        let numbered = parts
            .into_iter()
            .flat_map(|(name, part)| (1..=part.len()).map(move |k| format!(".{name}_{k}")));
        NAMES.iter().map(|name| format!(".{name}")).chain(numbered).collect()
    }
}

pub(super) fn fault(state: &[f64]) -> Fault {
    Fault::ALL[state[FAULT] as usize]
}

/// Do the sexes have the same curve?
pub(super) fn is_one_curve(state: &[f64]) -> bool {
    [SIZE_1, SHIFT_1, STRETCH_1].map(|place| state[place])
        == [SIZE_2, SHIFT_2, STRETCH_2].map(|place| state[place])
}

/// Is the shared departure so large that the curve no longer describes the specimens?
pub(super) fn is_misfit(state: &[f64]) -> bool {
    const DEPARTURE_OVER_SCATTER: f64 = 1.5;
    fault(state) == Fault::Departure && state[FAULT_1] > DEPARTURE_OVER_SCATTER
}
