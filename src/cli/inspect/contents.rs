//! What the readers of the binary formats return, and its text form.

use clshim::binary::Format;

/// The metadata in a binary.
#[derive(Default)]
pub struct Contents<'a> {
    pub properties: Vec<(&'static str, String)>,
    /// `None` if the binary has no kernel list that can be read.
    pub kernels: Option<Vec<Kernel>>,
    /// The name and the bytes of each binary that is embedded in it.
    pub parts: Vec<(String, &'a [u8])>,
}

#[derive(Default)]
pub struct Kernel {
    pub name: String,
    /// One to three sizes, or none. In source they may be expressions.
    pub required_size: Vec<String>,
}

pub fn is_program(format: Format) -> bool {
    !matches!(format, Format::Text | Format::Unknown)
}

impl Contents<'_> {
    pub fn add_property(&mut self, name: &'static str, value: impl ToString) {
        self.properties.push((name, value.to_string()));
    }

    /// Appends the description, without the parts, to `lines`.
    pub fn describe(&self, format: Format, indent: &str, lines: &mut Vec<String>) {
        lines.push(format!("{indent}format: {}", format.name()));
        lines
            .extend(self.properties.iter().map(|(name, value)| format!("{indent}{name}: {value}")));
        if let Some(kernels) = &self.kernels {
            lines.push(format!("{indent}kernels: {}", kernels.len()));
            lines.extend(kernels.iter().map(|kernel| format!("{indent}  {}", kernel.describe())));
        } else if self.parts.is_empty() && is_program(format) && format != Format::Archive {
            lines.push(format!("{indent}kernels: it has no list of them that clshim can read"));
        }
    }
}

impl Kernel {
    /// Compilers write a size of 0 where none is required.
    pub fn new(name: &[u8], size: impl IntoIterator<Item = u64>) -> Kernel {
        let required_size = size.into_iter().take(3).take_while(|&size| size != 0);
        Kernel {
            name: String::from_utf8_lossy(name).into_owned(),
            required_size: required_size.map(|size| size.to_string()).collect(),
        }
    }

    pub fn describe(&self) -> String {
        if self.required_size.is_empty() {
            return self.name.clone();
        }
        let sizes = self.required_size.iter().map(String::as_str).chain(["1", "1"]).take(3);
        format!("{}: required work-group size {}", self.name, sizes.collect::<Vec<_>>().join(" x "))
    }
}
