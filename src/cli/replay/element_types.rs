//! The types of the elements that a kernel's parameters point to, and the distance between values.

use cl_sys as cl;
use clshim::api::{ArgumentValue, ImageLayout, LinearMemory, ObjectRef, Submission};

use super::program::ProgramBuilder;
use super::worker::begin_step;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Class {
    Signed,
    Unsigned,
    Float,
}

/// OpenCL C's name, the class and the size of each scalar type.
const SCALARS: [(&str, Class, usize); 11] = [
    ("uchar", Class::Unsigned, 1),
    ("char", Class::Signed, 1),
    ("ushort", Class::Unsigned, 2),
    ("short", Class::Signed, 2),
    ("uint", Class::Unsigned, 4),
    ("int", Class::Signed, 4),
    ("ulong", Class::Unsigned, 8),
    ("long", Class::Signed, 8),
    ("half", Class::Float, 2),
    ("float", Class::Float, 4),
    ("double", Class::Float, 8),
];
const VECTOR_SUFFIXES: [&str; 6] = ["", "2", "3", "4", "8", "16"];

/// The default is a byte, for data of an unknown type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ElementType {
    /// An index into `SCALARS`.
    scalar: usize,
    /// Every fourth element is the padding of a vector of 3.
    pub has_padding: bool,
    /// An integer that stands for a fraction, as in an image.
    is_normalized: bool,
}

impl ElementType {
    pub fn from_name(name: &str) -> Option<ElementType> {
        let name = name.replace("unsigned ", "u");
        let (scalar, suffix) =
            name.split_at(name.trim_end_matches(|it: char| it.is_ascii_digit()).len());
        let scalar = SCALARS.iter().position(|&(name, ..)| name == scalar)?;
        let element_type = ElementType { scalar, has_padding: suffix == "3", is_normalized: false };
        VECTOR_SUFFIXES.contains(&suffix).then_some(element_type)
    }

    /// Returns the type of a channel, or that of a whole pixel if its channels are packed.
    pub fn from_image(layout: ImageLayout) -> ElementType {
        let (name, is_normalized) = match layout.channel_type {
            cl::CL_UNORM_INT8 => ("uchar", true),
            cl::CL_SNORM_INT8 => ("char", true),
            cl::CL_UNORM_INT16 => ("ushort", true),
            cl::CL_SNORM_INT16 => ("short", true),
            cl::CL_SIGNED_INT8 => ("char", false),
            cl::CL_SIGNED_INT16 => ("short", false),
            cl::CL_SIGNED_INT32 => ("int", false),
            cl::CL_UNSIGNED_INT16 | cl::CL_UNORM_SHORT_565 | cl::CL_UNORM_SHORT_555 => {
                ("ushort", false)
            }
            cl::CL_UNSIGNED_INT32 | cl::CL_UNORM_INT_101010 => ("uint", false),
            cl::CL_HALF_FLOAT => ("half", false),
            cl::CL_FLOAT => ("float", false),
            _ => ("uchar", false),
        };
        ElementType { is_normalized, ..ElementType::from_name(name).unwrap_or_default() }
    }

    pub fn get_name(self) -> &'static str {
        SCALARS[self.scalar].0
    }

    pub fn get_size(self) -> usize {
        SCALARS[self.scalar].2
    }

    /// Returns true if an error is measured in ULP, so that a tolerance applies.
    pub fn is_approximate(self) -> bool {
        self.is_normalized || SCALARS[self.scalar].1 == Class::Float
    }

    /// Returns the rank of a value among all values of the type. Both zeros have rank 0.
    fn get_rank(self, bits: u64) -> i128 {
        let (_, class, size) = SCALARS[self.scalar];
        let (bits, sign_bit) = (i128::from(bits), 1i128 << (8 * size - 1));
        match class {
            Class::Signed if bits >= sign_bit => bits - 2 * sign_bit,
            Class::Float if bits >= sign_bit => sign_bit - bits,
            _ => bits,
        }
    }

    fn to_float(self, bits: u64) -> Option<f64> {
        match SCALARS[self.scalar] {
            (_, Class::Float, 8) => Some(f64::from_bits(bits)),
            (_, Class::Float, 4) => Some(f32::from_bits(bits as u32).into()),
            (_, Class::Float, _) => {
                let (exponent, fraction) = (bits as i32 >> 10 & 31, (bits & 1023) as f64);
                let magnitude = match exponent {
                    0 => fraction * 2f64.powi(-24),
                    31 if fraction == 0.0 => f64::INFINITY,
                    31 => f64::NAN,
                    _ => (1024.0 + fraction) * 2f64.powi(exponent - 25),
                };
                Some(if bits >> 15 == 0 { magnitude } else { -magnitude })
            }
            _ => None,
        }
    }

    /// Returns the distance between two values with different bits. It is 0 between NaNs, and
    /// `u64::MAX` from a NaN or an infinity to any other value.
    pub fn compute_error(self, expected: u64, actual: u64) -> u64 {
        match self.to_float(expected).zip(self.to_float(actual)) {
            Some((first, second)) if first.is_nan() && second.is_nan() => 0,
            Some((first, second)) if !first.is_finite() || !second.is_finite() => u64::MAX,
            _ => self.get_rank(expected).abs_diff(self.get_rank(actual)) as u64,
        }
    }

    pub fn format_value(self, bits: u64) -> String {
        match self.to_float(bits) {
            Some(value) if value.is_nan() => format!("NaN ({bits:#x})"),
            Some(value) if self.get_size() == 8 => format!("{value:?}"),
            Some(value) => format!("{:?}", value as f32),
            None => self.get_rank(bits).to_string(),
        }
    }
}

#[derive(Default)]
pub struct Parameter {
    /// Such as `float* output`; empty if the driver does not report it.
    pub declaration: String,
    pub element_type: Option<ElementType>,
}

pub fn query_parameters(kernel: ObjectRef, builder: &ProgramBuilder) -> Vec<Parameter> {
    let (mut parameters, mut aliases) = (Vec::new(), Vec::new());
    for index in 0..builder.launch.arguments.len() {
        let query = |name| kernel.for_argument(index as u32).query_text(name).unwrap_or_default();
        let (type_name, name) = (query(cl::CL_KERNEL_ARG_TYPE_NAME), query(cl::CL_KERNEL_ARG_NAME));
        let pointee = type_name.strip_suffix('*').unwrap_or_default().trim();
        let element_type = ElementType::from_name(pointee);
        let is_identifier = pointee.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        if element_type.is_none() && is_identifier && !pointee.is_empty() {
            aliases.push((index, pointee.to_owned()));
        }
        parameters.push(Parameter {
            declaration: format!("{type_name} {name}").trim().into(),
            element_type,
        });
    }
    let resolved = (!aliases.is_empty()).then(|| resolve_aliases(&aliases, builder)).flatten();
    for ((index, _), element_type) in aliases.iter().zip(resolved.unwrap_or_default()) {
        parameters[*index].element_type = element_type;
    }
    parameters
}

/// Drivers report the name of a typedef, and only the compiler knows its type. So this builds the
/// program again with a kernel that compares each alias with every scalar and vector type.
fn resolve_aliases(
    aliases: &[(usize, String)],
    builder: &ProgramBuilder,
) -> Option<Vec<Option<ElementType>>> {
    const KERNEL_NAME: &str = "clshim_resolve_aliases";
    begin_step("resolving the parameters' types");
    let list_vectors = |(scalar, ..): (&str, Class, usize)| {
        VECTOR_SUFFIXES.map(|suffix| format!("{scalar}{suffix}"))
    };
    let names: Vec<_> = SCALARS.into_iter().flat_map(list_vectors).collect();
    let mut source = String::from("\n");
    for extension in ["cl_khr_fp16", "cl_khr_fp64"] {
        source +=
            &format!("#ifdef {extension}\n#pragma OPENCL EXTENSION {extension} : enable\n#endif\n");
    }
    source += &format!("__kernel void {KERNEL_NAME}(__global uchar *clshim_types) {{\n");
    for (index, (_, alias)) in aliases.iter().enumerate() {
        source += &format!("clshim_types[{index}] = 255;\n");
        for (number, name) in names.iter().enumerate() {
            let condition = match name {
                _ if name.starts_with("double") => "defined(cl_khr_fp64)",
                _ if name.starts_with("half") && name != "half" => "defined(cl_khr_fp16)",
                _ => "1",
            };
            source += &format!(
                "#if {condition}\nif (__builtin_types_compatible_p({alias}, {name})) \
                 clshim_types[{index}] = {number};\n#endif\n"
            );
        }
    }
    let (context, kernel) =
        (builder.context, builder.build_named_kernel(KERNEL_NAME, &(source + "}\n")).ok()?);
    let buffer = context.create_buffer(cl::CL_MEM_WRITE_ONLY, aliases.len() as u64).ok()?;
    let queue =
        context.dispatcher.create_queue(context.context.as_ref(), context.device, false).ok()?;
    let submission = Submission {
        dispatcher: context.dispatcher,
        queue: queue.as_ref(),
        wait_list: &[],
        needs_event: false,
    };
    kernel.as_ref().set_argument_value(0, ArgumentValue::Object(buffer.as_ref())).ok()?;
    submission.enqueue_range(kernel.as_ref(), [&[], &[1], &[]]).ok()?;
    let mut numbers = vec![0; aliases.len()];
    submission
        .read_memory(LinearMemory::Buffer(buffer.as_ref()), 0, &mut numbers, &|it| it.wait())
        .ok()?;
    Some(
        numbers
            .iter()
            .map(|&number| ElementType::from_name(names.get(usize::from(number))?))
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_count_the_representable_values_in_between() {
        let [half, float, int] =
            ["half", "float4", "int"].map(|it| ElementType::from_name(it).unwrap());
        let error = |first: f32, second: f32| {
            float.compute_error(first.to_bits().into(), second.to_bits().into())
        };
        assert_eq!(error(1.0, 1.0f32.next_up().next_up()), 2);
        assert_eq!(error(0.0, -0.0), 0);
        assert_eq!(error(0f32.next_down(), 0f32.next_up()), 2);
        assert_eq!(error(f32::NAN, -f32::NAN), 0);
        assert_eq!([error(f32::MAX, f32::INFINITY), error(f32::NAN, 1.0)], [u64::MAX; 2]);
        assert_eq!(int.compute_error(0xFFFF_FFFF, 2), 3);
        assert_eq!(
            [0xC100, 0x0001, 0x7C00].map(|it| half.format_value(it)),
            ["-2.5", "5.9604645e-8", "inf"]
        );
        assert_eq!([ElementType::from_name("float5"), ElementType::from_name("real")], [None; 2]);
    }
}
