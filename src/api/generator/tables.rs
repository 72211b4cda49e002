//! Writes the description as data: the `Function` enum, its signatures, and the named constants.

use std::collections::BTreeMap;
use std::fmt::Write;

use syn::{PointerMutability, Type};

use super::description::{
    Constant, Description, Function, Param, evaluate, get_type_name, parse_type,
};

const HANDLES: [(&str, &str); 12] = [
    ("cl_platform_id", "Platform"),
    ("cl_device_id", "Device"),
    ("cl_context", "Context"),
    ("cl_command_queue", "Queue"),
    ("cl_mem", "Buffer"),
    ("cl_program", "Program"),
    ("cl_kernel", "Kernel"),
    ("cl_event", "Event"),
    ("cl_sampler", "Sampler"),
    ("cl_command_buffer_khr", "CommandBuffer"),
    ("cl_mutable_command_khr", "Command"),
    ("cl_semaphore_khr", "Semaphore"),
];

pub fn generate_functions(api: &Description) -> String {
    let (mut variants, mut all, mut signatures) = (String::new(), String::new(), String::new());
    for function in &api.functions {
        write!(variants, "{},", function.name).unwrap();
        write!(all, "Function::{},", function.name).unwrap();
        writeln!(signatures, "{},", generate_signature(api, function)).unwrap();
    }
    let count = api.functions.len();
    let max_parameter_count =
        api.functions.iter().fold(0, |most, function| function.params.len().max(most));
    format!(
        "/// Every OpenCL function that clshim knows.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u8)]
        pub enum Function {{ {variants} }}
        impl Function {{
            pub const COUNT: usize = {count};
            pub const MAX_PARAMETER_COUNT: usize = {max_parameter_count};
            pub const ALL: [Function; {count}] = [{all}];
        }}
        static SIGNATURES: [Signature; {count}] = [{signatures}];"
    )
}

pub fn generate_constants(api: &Description) -> String {
    let (mut variants, mut groups, mut values) = (String::new(), String::new(), BTreeMap::new());
    for group in &api.groups {
        let primitive = api.get_primitive(&parse_type(&group.repr));
        let mut constants = String::new();
        let mut shown: Vec<&Constant> = group.list_canonical_constants().collect();
        shown.sort_by_key(|constant| constant.value);
        for constant in shown {
            let (name, value) = (&constant.name, constant.value);
            let param_value = constant.param_value.as_ref().map(|ty| match ty {
                Type::Slice(list) => {
                    format!(
                        "ParamValue {{ element: {}, is_list: true }}",
                        generate_element(api, &list.elem)
                    )
                }
                _ => format!(
                    "ParamValue {{ element: {}, is_list: false }}",
                    generate_element(api, ty)
                ),
            });
            let (quoted_name, param_value) = (format!("{name:?}"), generate_option(param_value));
            writeln!(
                constants,
                "Constant {{ name: {quoted_name}, value: {value}, param_value: {param_value} }},"
            )
            .unwrap();
        }
        for Constant { name, value, .. } in &group.constants {
            values.insert(name, format!("pub const {name}: {primitive} = {value}i64 as _;"));
        }
        write!(variants, "{},", group.name).unwrap();
        writeln!(groups, "({}, &[{constants}]),", group.is_flags).unwrap();
    }
    let structs: String = api.structs.iter().map(|layout| generate_struct(api, layout)).collect();
    let (count, values) = (api.groups.len(), values.into_values().collect::<String>());
    format!(
        "/// A type whose values have names.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Group {{ {variants} }}
        static GROUPS: [(bool, &[Constant]); {count}] = [{groups}];
        /// The structures that cross the API.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Struct {{ {names} }}
        static STRUCTS: &[&[Field]] = &[{fields}];
        /// Every described constant, for those that are newer than `cl_sys`.
        #[allow(non_upper_case_globals, clippy::unnecessary_cast)]
        pub mod constants {{ {values} }}
        #[allow(non_camel_case_types, dead_code)]
        pub(super) mod layouts {{ {structs} }}",
        names = api.structs.iter().map(|layout| format!("{},", layout.ident)).collect::<String>(),
        fields = api.structs.iter().map(|layout| generate_fields(api, layout)).collect::<String>(),
    )
}

/// A structure with C's layout, from which the compiler gives its size and offsets.
fn generate_struct(api: &Description, layout: &syn::ItemStruct) -> String {
    let field = |field: &syn::Field| {
        format!("pub {}: {},", field.ident.as_ref().unwrap(), get_storage_type(api, &field.ty))
    };
    let fields: String = layout.fields.iter().map(field).collect();
    format!("#[repr(C)] pub struct {} {{ {fields} }}", layout.ident)
}

fn generate_fields(api: &Description, layout: &syn::ItemStruct) -> String {
    let field = |field: &syn::Field| {
        let name = field.ident.as_ref().unwrap();
        let offset = format!("std::mem::offset_of!(layouts::{}, {name})", layout.ident);
        format!(
            "Field {{ name: \"{name}\", offset: {offset}, element: {} }},",
            generate_element(api, &field.ty)
        )
    };
    format!("&[{}],", layout.fields.iter().map(field).collect::<String>())
}

fn get_storage_type(api: &Description, ty: &Type) -> String {
    match (ty, generate_value_type(api, ty).strip_prefix("Struct(Struct::")) {
        (Type::Array(text), _) => format!("[u8; {}]", evaluate(&text.len)),
        (_, Some(name)) => format!("layouts::{}", name.trim_end_matches(')')),
        _ => api.get_primitive(ty).to_owned(),
    }
}

fn generate_element(api: &Description, ty: &Type) -> String {
    let (value_type, storage) = (generate_value_type(api, ty), get_storage_type(api, ty));
    format!("Element {{ value_type: ValueType::{value_type}, size: size_of::<{storage}>() as u8 }}")
}

fn generate_value_type(api: &Description, ty: &Type) -> String {
    let Some(name) = get_type_name(ty) else {
        return if matches!(ty, Type::Array(_)) { "Char" } else { "Address" }.to_owned();
    };
    if let Some(kind) = get_object_type(ty) {
        return format!("Handle(ObjectType::{kind})");
    }
    match name.as_str() {
        _ if api.find_group(&name).is_some() => format!("Named(Group::{name})"),
        _ if api.structs.iter().any(|layout| layout.ident == name) => {
            format!("Struct(Struct::{name})")
        }
        "i32" | "c_int" => "Signed".to_owned(),
        // Only a sampler's level of detail is one; its bits are not worth the code that prints floats.
        "f32" => "Address".to_owned(),
        "c_char" => "Char".to_owned(),
        "c_uchar" => "Byte".to_owned(),
        "cl_version" => "Version".to_owned(),
        _ => api
            .aliases
            .get(&name)
            .map_or("Unsigned".to_owned(), |alias| generate_value_type(api, alias)),
    }
}

pub fn get_object_type(ty: &Type) -> Option<&'static str> {
    let name = get_type_name(ty)?;
    HANDLES.iter().find(|(handle, _)| *handle == name).map(|(_, kind)| *kind)
}

fn generate_option(value: Option<impl std::fmt::Display>) -> String {
    value.map_or("None".to_owned(), |value| format!("Some({value})"))
}

fn generate_signature(api: &Description, function: &Function) -> String {
    let Function { name, attributes, params, .. } = function;
    let slot = attributes.get("slot");
    let number = slot.or(attributes.get("number")).expect("a slot or a number");
    let described: String = params.iter().map(|p| generate_param(api, function, p) + ",").collect();
    let blocking = params.iter().position(|param| param.name.starts_with("blocking"));
    let blocking = generate_option(blocking.filter(|_| !function.has_attribute("revised")));
    let event =
        function.find_parameter("event").filter(|&index| matches!(params[index].ty, Type::Ptr(_)));
    let is_output = |param: &Param| {
        let (kind, _) = classify_parameter(function, param);
        kind.starts_with("Out") || kind.starts_with("ParamValue")
    };
    let outputs =
        params.iter().rev().fold(0, |bits, param| bits << 1 | u16::from(is_output(param)));
    let filled = params.iter().position(|param| param.attributes.contains_key("filled"));
    let param_value = params.iter().position(|param| param.attributes.contains_key("param_value"));
    // The count always follows what it counts.
    let counted = filled.or(param_value).map(|index| format!("({index}, {})", index + 1));
    format!(
        "Signature {{ name: c{name:?}, number: {number}, slot: {}, extension: {:?}, \
         is_exported: {}, params: &[{described}], returns: Returns::{}, owner: Owner::{}, \
         effect: Effect::{}, errcode: {}, event: {}, outputs: {outputs}, counted_output: {}, \
         blocking: {blocking} }}",
        generate_option(slot),
        attributes.get("extension"),
        function.is_exported(),
        generate_returns(function),
        generate_owner(function),
        generate_effect(function),
        generate_option(function.find_parameter("errcode_ret")),
        generate_option(event),
        generate_option(counted),
    )
}

fn generate_returns(function: &Function) -> String {
    let Some(ty) = &function.returns else { return "Nothing".to_owned() };
    let has_any = |parts: &[&str]| parts.iter().any(|part| function.name.contains(part));
    match get_object_type(ty) {
        Some("Buffer") if has_any(&["Image", "Texture", "Renderbuffer", "Surface"]) => {
            "Handle(ObjectType::Image)".to_owned()
        }
        Some("Buffer") if has_any(&["Pipe"]) => "Handle(ObjectType::Pipe)".to_owned(),
        Some(kind) => format!("Handle(ObjectType::{kind})"),
        None if matches!(ty, Type::Ptr(_)) => "Address".to_owned(),
        None => "Status".to_owned(),
    }
}

fn generate_owner(function: &Function) -> String {
    if function.has_attribute("loader") {
        return "Loader".to_owned();
    }
    let params = || function.params.iter().enumerate();
    let handle = params().find_map(|(index, param)| Some((index, get_object_type(&param.ty)?)));
    if let Some((index, kind)) = handle {
        return format!("Handle {{ index: {index}, object_type: ObjectType::{kind} }}");
    }
    let list = params().find_map(|(index, param)| {
        let Type::Ptr(pointer) = &param.ty else { return None };
        let (kind, count) =
            (get_object_type(&pointer.elem)?, function.find_parameter(&param.attributes["len"])?);
        Some(format!(
            "FirstOf {{ list: {index}, count: {count}, object_type: ObjectType::{kind} }}"
        ))
    });
    list.expect("a function needs a handle, or #[cl(loader)]")
}

fn generate_effect(function: &Function) -> &'static str {
    let effects = [
        ("retains", "Retains"),
        ("releases", "Releases"),
        ("allocates", "Allocates"),
        ("frees", "Frees"),
        ("launches", "Launches"),
        ("sets_argument", "SetsArgument"),
        ("waits", "Waits"),
    ];
    effects
        .iter()
        .find(|(attribute, _)| function.has_attribute(attribute))
        .map_or("None", |(_, effect)| effect)
}

fn generate_param(api: &Description, function: &Function, param: &Param) -> String {
    let (kind, ty) = classify_parameter(function, param);
    let shown = param.attributes.get("shown_as").map_or(ty, |name| parse_type(name));
    let accesses = [("reads", "Read"), ("writes", "Write"), ("maps", "Map")];
    let access = accesses.iter().find(|(attribute, _)| param.attributes.contains_key(*attribute));
    format!(
        "Param {{ name: {}, kind: ParameterKind::{kind}, element: {}, access: {} }}",
        // Only observers read the names, each of which takes a relocation.
        format_args!("if cfg!(observers) {{ {:?} }} else {{ \"\" }}", param.name),
        generate_element(api, &shown),
        generate_option(access.map(|(_, access)| format!("Access::{access}"))),
    )
}

/// How a parameter is read, and the type of one element of it.
fn classify_parameter(function: &Function, param: &Param) -> (String, Type) {
    let has = |attribute: &str| param.attributes.contains_key(attribute);
    let index =
        |attribute: &str| function.find_parameter(&param.attributes[attribute]).expect(attribute);
    let opaque = ("Value".to_owned(), parse_type("*mut c_void"));
    if has("opaque") || (function.has_attribute("revised") && param.name != function.params[0].name)
    {
        return opaque;
    }
    let Type::Ptr(pointer) = &param.ty else { return ("Value".to_owned(), param.ty.clone()) };
    let counted = ["Bytes", "Code", "Texts", "Sources", "Binaries"];
    if let Some(kind) = counted.iter().find(|kind| has(&kind.to_lowercase())) {
        return (format!("{kind}({})", index(&kind.to_lowercase())), parse_type("c_uchar"));
    }
    let pointee = get_type_name(&pointer.elem).unwrap_or_default();
    let kind = match pointee.as_str() {
        _ if has("param_value") => {
            let name = function.find_parameter("param_name").expect("a query");
            return (format!("ParamValue {{ name: {name} }}"), parse_type("c_uchar"));
        }
        _ if param.name == "errcode_ret" => "Status".to_owned(),
        _ if has("properties") => "Properties".to_owned(),
        "c_void" if !has("shown_as") => return opaque,
        "c_char" => "Text".to_owned(),
        _ => {
            let length = match param.attributes.get("len") {
                Some(_) if has("filled") => {
                    format!("Filled {{ capacity: {}, count: {} }}", index("len"), index("filled"))
                }
                Some(count) if count.parse::<u8>().is_ok() => format!("Fixed({count})"),
                Some(_) => format!("Given({})", index("len")),
                None if has("dimensions") => format!("Dimensions({})", index("dimensions")),
                None => "One".to_owned(),
            };
            let is_output =
                matches!(pointer.mutability, PointerMutability::Mut(_)) && !has("input");
            format!("{}(Length::{length})", if is_output { "Out" } else { "In" })
        }
    };
    (kind, (*pointer.elem).clone())
}
