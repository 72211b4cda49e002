//! Describes how one memory differs from the captured one, through each argument that reaches it.

use std::ops::Range;

use clshim::api::ImageLayout;
use clshim::format::capture::{Argument, Launch, Storage};

use super::element_types::{ElementType, Parameter};

/// The differences in the bytes that one argument covers.
pub struct ViewComparison {
    label: String,
    range: Range<u64>,
    /// The offset of element 0. It is inside the range for an interior pointer.
    origin: u64,
    element_type: ElementType,
    image: Option<ImageLayout>,
    tolerance: Option<u64>,
    /// The elements whose bits differ, and those of them that the tolerance does not cover.
    unequal_count: u64,
    rejected_count: u64,
    /// The offset, the expected bits and the actual bits of the first rejected element.
    first_rejected: Option<(u64, u64, u64)>,
    max_error: u64,
}

/// Returns views that together cover memory number `index`.
pub fn list_views(
    launch: &Launch,
    index: usize,
    parameters: &[Parameter],
    tolerance: Option<u64>,
) -> Vec<ViewComparison> {
    let memory = &launch.memories[index];
    let whole = 0..memory.before.size;
    let create_view =
        |label, range: Range<u64>, origin: u64, element_type: Option<ElementType>, image| {
            let element_type =
                element_type.filter(|it| origin.is_multiple_of(it.get_size() as u64));
            ViewComparison {
                label,
                range,
                origin,
                element_type: element_type.unwrap_or_default(),
                image,
                tolerance,
                unequal_count: 0,
                rejected_count: 0,
                first_rejected: None,
                max_error: 0,
            }
        };
    let mut views: Vec<ViewComparison> = Vec::new();
    for (number, (argument, parameter)) in launch.arguments.iter().zip(parameters).enumerate() {
        let (range, origin, image) = match (argument, memory.storage) {
            _ if argument.get_memory_index() != Some(index) => continue,
            (&Argument::Buffer { offset, size, image, .. }, _) => {
                (offset..offset + size, offset, image)
            }
            (&Argument::Pointer { offset, .. }, _) => (whole.clone(), offset, None),
            (_, Storage::Image { layout, .. }) => (whole.clone(), 0, Some(layout)),
            _ => continue,
        };
        let label = match &parameter.declaration[..] {
            "" => format!("argument {number}"),
            declaration => format!("argument {number} ({declaration})"),
        };
        let element_type = image.map(ElementType::from_image).or(parameter.element_type);
        views.push(create_view(label, range, origin, element_type, image));
    }
    let mut ranges: Vec<_> = views.iter().map(|view| view.range.clone()).collect();
    ranges.sort_by_key(|range| range.start);
    let covered_end =
        ranges.iter().fold(0, |end, it| if it.start <= end { it.end.max(end) } else { end });
    if covered_end < whole.end {
        views.push(create_view(
            format!("memory {index} (reached indirectly)"),
            whole,
            0,
            None,
            None,
        ));
    }
    views
}

impl ViewComparison {
    /// Compares the chunk that starts at `offset` of the memory.
    pub fn compare_chunk(&mut self, offset: u64, expected: &[u8], actual: &[u8]) {
        let clamp =
            |position: u64| position.saturating_sub(offset).min(expected.len() as u64) as usize;
        let (range, size) =
            (clamp(self.range.start)..clamp(self.range.end), self.element_type.get_size());
        let pairs = expected[range.clone()].chunks(size).zip(actual[range.clone()].chunks(size));
        for (position, (expected, actual)) in
            (offset + range.start as u64..).step_by(size).zip(pairs)
        {
            if expected != actual {
                let to_bits = |bytes: &[u8]| {
                    bytes.iter().rev().fold(0, |bits, &it| bits << 8 | u64::from(it))
                };
                self.record_difference(position, to_bits(expected), to_bits(actual));
            }
        }
    }

    fn record_difference(&mut self, position: u64, expected: u64, actual: u64) {
        if self.element_type.has_padding && self.get_index(position).rem_euclid(4) == 3 {
            return;
        }
        let error = self.element_type.compute_error(expected, actual);
        self.unequal_count += 1;
        self.max_error = self.max_error.max(error);
        let tolerance = self.tolerance.filter(|_| self.element_type.is_approximate());
        if tolerance.is_none_or(|tolerance| error > tolerance) {
            self.rejected_count += 1;
            self.first_rejected.get_or_insert((position, expected, actual));
        }
    }

    fn get_index(&self, position: u64) -> i64 {
        (position as i64 - self.origin as i64) / self.element_type.get_size() as i64
    }

    pub fn is_rejected(&self) -> bool {
        self.rejected_count > 0
    }

    /// Returns `None` if all bits are equal.
    pub fn describe(&self) -> Option<String> {
        let (label, element_type) = (&self.label, self.element_type);
        let total_count =
            (self.range.end - self.range.start).div_ceil(element_type.get_size() as u64);
        let elements = format!("of {total_count} {} elements", element_type.get_name());
        let error = match self.max_error {
            error if !element_type.is_approximate() => format!("largest difference {error}"),
            u64::MAX => "largest error infinite".into(),
            error => format!("largest error {error} ULP"),
        };
        let Some((position, expected, actual)) = self.first_rejected else {
            let count = self.unequal_count;
            return (count > 0)
                .then(|| format!("{label}: {count} {elements} are within the tolerance; {error}"));
        };
        let pixel = self.image.map_or(String::new(), |layout| {
            let row_pitch = layout.row_pitch.max(layout.extent[0] * layout.pixel_size);
            let (row, column) =
                ((position - self.origin) / row_pitch, (position - self.origin) % row_pitch);
            let (y, z) = (row % layout.extent[1], row / layout.extent[1]);
            format!(" (pixel {}, {y}, {z})", column / layout.pixel_size)
        });
        let [expected, actual] = [expected, actual].map(|bits| element_type.format_value(bits));
        Some(format!(
            "{label}: {} {elements} differ, first at index {}{pixel}: expected {expected}, actual {actual}; {error}",
            self.rejected_count,
            self.get_index(position),
        ))
    }
}
