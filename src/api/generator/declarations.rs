//! Writes the OpenCL part of `clshim.h`, by filling the `@` lines of `declarations.h`.

use std::collections::BTreeSet;
use std::f64::consts;

use syn::{PointerMutability, Type};

use super::description::{Constant, Description, Function, evaluate, get_type_name, parse_type};

/// What older headers lack: the macro by which newer ones announce it, and parts of the names of
/// its constants.
const RECENT: [(&str, &[&str]); 4] = [
    ("CL_VERSION_3_1", &["GROUP_SIZES", "UUID", "LUID", "NODE_MASK", "DOT_PRODUCT", "_SPIRV_"]),
    ("cl_arm_import_memory", &["CL_IMPORT_"]),
    ("cl_khr_command_buffer", &["COMMAND_BUFFER", "SYNC_POINT", "INCOMPATIBLE_COMMAND_QUEUE"]),
    ("cl_khr_command_buffer_mutable_dispatch", &["MUTABLE_COMMAND", "MUTABLE_DISPATCH"]),
];

/// Groups that are plain `cl_int` in C, and the type that `declarations.h` declares itself.
const NO_TYPEDEF: [&str; 3] =
    ["error_code", "execution_status", "cl_device_integer_dot_product_capabilities"];

pub fn generate_declarations(api: &Description) -> String {
    let exported = || api.functions.iter().filter(|function| function.is_exported());
    let established = || exported().filter(|function| find_function_feature(function).is_none());
    let mut declared: BTreeSet<_> = established().flat_map(list_used_types).collect();
    let established_types = declared.clone();
    let recent =
        join_lines(RECENT.map(|(name, _)| generate_recent_feature(api, name, &mut declared)));
    let recent_types = &declared - &established_types;

    let old_constants =
        list_constants(api).filter(|constant| find_constant_feature(constant).is_none());
    let extensions = || api.functions.iter().filter(|function| function.has_attribute("extension"));
    let versions: BTreeSet<_> =
        exported().filter_map(|row| row.attributes.get("version")).collect();
    let features: BTreeSet<_> = (versions.iter())
        .map(|version| format!("CL_VERSION_{}", version.replace('.', "_")))
        .chain(extensions().map(|function| function.attributes["extension"].clone()))
        .collect();
    let deprecated = ["1_0", "1_1", "1_2", "2_0", "2_1", "2_2"].map(|version| {
        let name = format!("CL_USE_DEPRECATED_OPENCL_{version}_APIS");
        format!("#ifndef {name}\n#define {name}\n#endif")
    });
    let scalars = "char uchar short ushort half int uint long ulong float double".split(' ');
    let pointer = |row: &Function| {
        format!("typedef {}", generate_prototype(api, row, &format!("(*{}_fn)", row.name)))
    };
    let parts = [
        ("@deprecated", join_lines(deprecated)),
        ("@types", generate_types(api, &recent_types)),
        ("@vectors", join_lines(scalars.map(|scalar| format!("CLSHIM_VECTORS(cl_{scalar})")))),
        ("@floats", generate_float_constants()),
        ("@constants", join_lines(old_constants.map(generate_define))),
        (
            "@functions",
            join_lines(established().map(|row| generate_prototype(api, row, &row.name))),
        ),
        ("@recent", recent),
        ("@features", join_lines(features.iter().map(|feature| format!("#define {feature} 1")))),
        ("@pointers", join_lines(extensions().map(pointer))),
    ];
    let template = include_str!("declarations.h").to_owned();
    parts.iter().fold(template, |text, (marker, part)| text.replace(marker, part))
}

fn join_lines(lines: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(lines).join("\n")
}

/// The entry of `RECENT` that an exported function belongs to.
fn find_function_feature(function: &Function) -> Option<&str> {
    match function.attributes.get("version").map(String::as_str) {
        Some("3.1") => Some("CL_VERSION_3_1"),
        Some(_) => None,
        None => function.attributes.get("extension").map(String::as_str),
    }
}

fn find_constant_feature(constant: &Constant) -> Option<&'static str> {
    let name = &constant.name;
    let is_core = !["_KHR", "_EXT", "_ARM", "_INTEL"].iter().any(|suffix| name.ends_with(suffix));
    let candidates = if is_core { &RECENT[..1] } else { &RECENT[1..] };
    let found = candidates.iter().find(|(_, parts)| parts.iter().any(|part| name.contains(part)));
    found.map(|(feature, _)| *feature)
}

/// One entry of `RECENT`. C99 allows a single `typedef` of a name, so only the types that are not
/// yet `declared` are.
fn generate_recent_feature(
    api: &Description,
    name: &str,
    declared: &mut BTreeSet<String>,
) -> String {
    let functions = || {
        api.functions
            .iter()
            .filter(|row| row.is_exported() && find_function_feature(row) == Some(name))
    };
    let new_types = functions().flat_map(list_used_types).filter(|ty| declared.insert(ty.clone()));
    let constants =
        list_constants(api).filter(|constant| find_constant_feature(constant) == Some(name));
    format!(
        "\n#ifndef {name}\n{}\n#endif",
        join_lines(
            (new_types.map(|ty| generate_typedef(api, &ty)))
                .chain(constants.map(|c| format!(
                    "#ifndef {}\n{}\n#endif",
                    c.name,
                    generate_define(c)
                )))
                .chain(functions().map(|row| generate_prototype(api, row, &row.name)))
        )
    )
}

fn list_used_types(function: &Function) -> impl Iterator<Item = String> {
    let types = function.params.iter().map(|param| &param.ty).chain(&function.returns);
    types.filter_map(|mut ty| {
        while let Type::Ptr(pointer) = ty {
            ty = &pointer.elem;
        }
        get_type_name(ty)
    })
}

fn generate_types(api: &Description, except: &BTreeSet<String>) -> String {
    let is_callback = |name: &&String| matches!(api.aliases.get(*name), Some(Type::FnPtr(_)));
    let names = api.aliases.keys().chain(api.groups.iter().map(|group| &group.name));
    let names = names.filter(|name| !is_callback(name) && !except.contains(*name));
    let names = names.filter(|name| !NO_TYPEDEF.contains(&name.as_str()));
    let structs = api.structs.iter().map(|layout| {
        let fields = layout.fields.iter().map(|field| {
            match field.ident.as_ref().expect("a field name").to_string().as_str() {
                // OpenCL 2.0 gave this field a second name.
                "buffer" => "  __extension__ union { cl_mem buffer, mem_object; };".to_owned(),
                name => format!("  {};", generate_declaration(api, &field.ty, name)),
            }
        });
        format!("typedef struct _{0} {{\n{1}\n}} {0};", layout.ident, join_lines(fields))
    });
    join_lines(names.map(|name| generate_typedef(api, name)).chain(structs))
}

/// Names the type at the end of the chain of aliases, so that no order matters.
fn generate_typedef(api: &Description, name: &str) -> String {
    let mut ty = parse_type(name);
    while let Some(alias) = get_type_name(&ty) {
        ty = match (api.aliases.get(&alias), api.find_group(&alias)) {
            (Some(target), _) => target.clone(),
            (None, Some(index)) => parse_type(&api.groups[index].repr),
            (None, None) => break,
        };
    }
    let is_struct = |name: &String| api.structs.iter().any(|layout| layout.ident == name);
    match get_type_name(&ty).filter(is_struct) {
        Some(tag) => format!("typedef struct _{tag} {name};"),
        None => format!("typedef {};", generate_declaration(api, &ty, name)),
    }
}

/// Each once, although some serve several types.
fn list_constants(api: &Description) -> impl Iterator<Item = &Constant> {
    let mut seen = BTreeSet::new();
    let all = api.groups.iter().flat_map(|group| &group.constants);
    all.filter(move |constant| seen.insert(&constant.name))
}

fn generate_define(Constant { name, value, .. }: &Constant) -> String {
    match value {
        ..0 => format!("#define {name} ({value})"),
        0.. => format!("#define {name} {value:#X}"),
    }
}

fn generate_float_constants() -> String {
    let limits = "DIG MANT_DIG MAX_10_EXP MAX_EXP MIN_10_EXP MIN_EXP MAX MIN EPSILON".split(' ');
    let limits = limits.flat_map(|limit| {
        ["FLT", "DBL"].map(|kind| format!("#define CL_{kind}_{limit} {kind}_{limit}"))
    });
    let radixes = ["FLT", "DBL"].map(|kind| format!("#define CL_{kind}_RADIX 2"));
    let numbers = [
        ("E", consts::E),
        ("LOG2E", consts::LOG2_E),
        ("LOG10E", consts::LOG10_E),
        ("LN2", consts::LN_2),
        ("LN10", consts::LN_10),
        ("PI", consts::PI),
        ("PI_2", consts::FRAC_PI_2),
        ("PI_4", consts::FRAC_PI_4),
        ("1_PI", consts::FRAC_1_PI),
        ("2_PI", consts::FRAC_2_PI),
        ("2_SQRTPI", consts::FRAC_2_SQRT_PI),
        ("SQRT2", consts::SQRT_2),
        ("SQRT1_2", consts::FRAC_1_SQRT_2),
    ];
    let numbers = numbers.map(|(name, value)| {
        format!("#define CL_M_{name} {value}\n#define CL_M_{name}_F {}f", value as f32)
    });
    join_lines(limits.chain(radixes).chain(numbers))
}

fn generate_prototype(api: &Description, function: &Function, declarator: &str) -> String {
    let params =
        function.params.iter().map(|param| generate_declaration(api, &param.ty, &param.name));
    let params = Vec::from_iter(params).join(", ");
    let call = format!("{declarator}({})", if params.is_empty() { "void" } else { &params });
    generate_declaration(api, function.returns.as_ref().unwrap_or(&parse_type("c_void")), &call)
        + ";"
}

/// C's declaration of `declarator` as a `ty`.
fn generate_declaration(api: &Description, ty: &Type, declarator: &str) -> String {
    match ty {
        Type::Ptr(pointer) => match (&pointer.mutability, &*pointer.elem) {
            (PointerMutability::Mut(_), pointee) => {
                generate_declaration(api, pointee, &format!("*{declarator}"))
            }
            (_, inner @ Type::Ptr(_)) => {
                generate_declaration(api, inner, &format!("const *{declarator}"))
            }
            (_, pointee) => {
                format!("const {}", generate_declaration(api, pointee, &format!("*{declarator}")))
            }
        },
        Type::Array(array) => generate_declaration(
            api,
            &array.elem,
            &format!("{declarator}[{}]", evaluate(&array.len)),
        ),
        Type::FnPtr(callback) => {
            let params =
                callback.inputs.iter().map(|param| generate_declaration(api, &param.ty, ""));
            format!("void (*{declarator})({})", Vec::from_iter(params).join(", "))
        }
        _ => {
            let name = get_type_name(ty).expect("a named type");
            if let Some(callback @ Type::FnPtr(_)) = api.aliases.get(&name) {
                return generate_declaration(api, callback, declarator);
            }
            let spelled = match name.as_str() {
                "i32" => "int32_t",
                "u32" => "uint32_t",
                "u64" => "uint64_t",
                "f32" => "float",
                "c_uchar" => "unsigned char",
                tag if tag.starts_with('_') => &format!("struct {tag}"),
                other => other.strip_prefix("c_").unwrap_or(other),
            };
            format!("{spelled} {declarator}").trim_end().to_owned()
        }
    }
}
