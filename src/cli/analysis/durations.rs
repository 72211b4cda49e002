//! The distribution of durations, in bounded memory.

use hdrhistogram::Histogram;

/// Percentiles are exact up to this count, and within 0.5% beyond it.
const MAX_EXACT_COUNT: u64 = 2048;

#[derive(Default)]
pub struct DurationDistribution {
    count: u64,
    min: u64,
    max: u64,
    exact_values: Vec<u64>,
    histogram: Option<Histogram<u64>>,
}

impl DurationDistribution {
    /// Adds `duration` as `weight` values.
    pub fn add(&mut self, duration: u64, weight: u64) {
        self.min = if self.count == 0 { duration } else { self.min.min(duration) };
        self.max = self.max.max(duration);
        self.count = self.count.saturating_add(weight);
        if self.count > MAX_EXACT_COUNT && self.histogram.is_none() {
            self.histogram = Histogram::new(2).ok();
            std::mem::take(&mut self.exact_values)
                .into_iter()
                .for_each(|value| self.store(value, 1));
        }
        self.store(duration, weight);
    }

    fn store(&mut self, duration: u64, weight: u64) {
        match &mut self.histogram {
            // It rejects only durations of centuries.
            Some(histogram) => drop(histogram.record_n(duration, weight)),
            None => self.exact_values.extend(std::iter::repeat_n(duration, weight as usize)),
        }
    }

    /// Returns the smallest duration that `percent` of the values do not exceed.
    pub fn get_percentile(&mut self, percent: u64) -> Option<u64> {
        let duration = match (&self.histogram, percent) {
            _ if self.count == 0 => return None,
            (_, 0) => self.min,
            (_, 100) => self.max,
            (Some(histogram), _) => {
                histogram.median_equivalent(histogram.value_at_percentile(percent as f64))
            }
            (None, _) => {
                let rank = (self.count * percent).div_ceil(100) as usize;
                *self.exact_values.select_nth_unstable(rank - 1).1
            }
        };
        Some(duration.clamp(self.min, self.max))
    }
}
