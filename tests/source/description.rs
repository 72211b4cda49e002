//! The API description against Khronos's headers: the installed ones, or those in the directory that
//! `CLSHIM_TEST_HEADERS` names (the one that holds `CL/`).

#[allow(dead_code, reason = "shared with the build script")]
#[path = "../../src/api/generator/description.rs"]
mod parser;

use std::collections::BTreeSet;
use std::process::Command;
use std::{env, fs};

use crate::support::{Build, Run, TestEnvironment, get_project_root};
use parser::{Description, evaluate, get_type_name, parse_type};
use syn::{ReturnType, Type};

/// How many described names the oldest supported headers, those of Debian 12, lack or predate.
const MAX_NEWER_NAME_COUNT: usize = 224;
/// The description's own names for a `cl_int`, a macro's value or a callback.
const OWN_TYPES: [&str; 3] = ["error_code", "execution_status", "native_kernel"];
/// The revision of command buffers that brought this type changed some signatures, and this constant.
const REVISION: (&str, &str) =
    ("cl_command_properties_khr", "CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR");

const PRELUDE: &str = "
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#include <CL/cl_icd.h>
#include <stddef.h>
#include <stdio.h>
#define SAME(a, b) __builtin_types_compatible_p(a, b)
#define ASSERT(name, condition) if (!(condition)) puts(name);
";

fn get_compiler_options() -> Vec<String> {
    let directory = env::var("CLSHIM_TEST_HEADERS").map(|directory| format!("-I{directory}"));
    directory.into_iter().chain(["-DCL_ENABLE_BETA_EXTENSIONS".into(), "-w".into()]).collect()
}

/// Every identifier and macro in the headers.
fn list_header_names() -> BTreeSet<String> {
    let environment = TestEnvironment::new();
    fs::write(environment.path("names.c"), PRELUDE).unwrap();
    let mut preprocess = Command::new("cc");
    let text = preprocess
        .args(get_compiler_options())
        .args(["-E", "-dD"])
        .arg(environment.path("names.c"))
        .succeed();
    text.stdout.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').map(Into::into).collect()
}

fn format_c_type(ty: &Type) -> String {
    match ty {
        Type::Ptr(to) if matches!(to.mutability, syn::PointerMutability::Mut(_)) => {
            format!("{} *", format_c_type(&to.elem))
        }
        Type::Ptr(to) => format!("{} const *", format_c_type(&to.elem)),
        Type::Array(of) => {
            format!("__typeof__({}[{}])", format_c_type(&of.elem), evaluate(&of.len))
        }
        Type::FnPtr(callback) if matches!(callback.output, ReturnType::Default) => {
            format!(
                "__typeof__(void (*)({}))",
                format_c_types(callback.inputs.iter().map(|input| &input.ty))
            )
        }
        _ => match get_type_name(ty).expect("a plain type").as_str() {
            "c_void" => "void".into(),
            "c_char" => "char".into(),
            "c_uchar" => "unsigned char".into(),
            "c_int" | "i32" => "int".into(),
            "u32" => "unsigned".into(),
            "u64" => "uint64_t".into(),
            "f32" => "float".into(),
            tag if tag.starts_with('_') => format!("struct {tag}"),
            name => name.into(),
        },
    }
}

fn format_c_types<'a>(types: impl Iterator<Item = &'a Type>) -> String {
    let types: Vec<_> = types.map(format_c_type).collect();
    if types.is_empty() { "void".into() } else { types.join(", ") }
}

/// A C program that prints the name of each described item with which the headers disagree.
struct Assertions {
    known: BTreeSet<String>,
    /// Described, but unknown to the headers.
    newer: BTreeSet<String>,
    definitions: String,
    checks: String,
}

impl Assertions {
    fn from_description(api: &Description) -> Assertions {
        let (definitions, checks) = (PRELUDE.to_owned(), String::new());
        let mut assertions =
            Assertions { known: list_header_names(), newer: BTreeSet::new(), definitions, checks };
        if !assertions.known.contains(REVISION.0) {
            let revised = api.functions.iter().filter(|function| function.has_attribute("revised"));
            for name in revised.map(|function| function.name.as_str()).chain([REVISION.1]) {
                assertions.known.remove(name);
            }
        }
        assertions.add_types(api);
        assertions.add_functions(api);
        for constant in api.groups.iter().flat_map(|group| &group.constants) {
            assertions.add(&constant.name, format!("{} == {}", constant.name, constant.value));
        }
        assertions
    }

    fn add(&mut self, name: &str, condition: String) {
        match self.known.contains(name) {
            true => self.checks += &format!("ASSERT({name:?}, {condition})\n"),
            false => drop(self.newer.insert(name.into())),
        }
    }

    fn add_types(&mut self, api: &Description) {
        let groups = api.groups.iter().map(|group| (&group.name, parse_type(&group.repr)));
        for (name, ty) in groups.chain(api.aliases.iter().map(|(name, ty)| (name, ty.clone()))) {
            if !self.known.contains(name) {
                self.definitions += &format!("#define {name} {}\n", format_c_type(&ty));
            }
            // The headers repeat a structure where the description names it twice.
            if api.structs.iter().any(|layout| layout.ident == format_c_type(&ty)) {
                self.add(name, format!("sizeof({name}) == sizeof({})", format_c_type(&ty)));
            } else if !OWN_TYPES.contains(&name.as_str()) && !name.ends_with("_callback") {
                self.add(name, format!("SAME({name}, {})", format_c_type(&ty)));
            }
        }
        for layout in &api.structs {
            let name = layout.ident.to_string();
            let fields =
                layout.fields.iter().map(|field| (field.ident.clone().unwrap(), &field.ty));
            let members: String = fields
                .clone()
                .map(|(field, ty)| format!("{} {field};", format_c_type(ty)))
                .collect();
            self.definitions += &format!("struct our_{name} {{ {members} }};\n");
            self.add(&name, format!("sizeof({name}) == sizeof(struct our_{name})"));
            for (field, ty) in fields {
                self.add(
                    &name,
                    format!("SAME(__typeof__((({name} *)0)->{field}), {})", format_c_type(ty)),
                );
                let ours = format!("offsetof(struct our_{name}, {field})");
                self.add(&name, format!("offsetof({name}, {field}) == {ours}"));
            }
        }
    }

    fn add_functions(&mut self, api: &Description) {
        for function in &api.functions {
            let (name, types) = (&function.name, function.params.iter().map(|param| &param.ty));
            let returns = function.returns.as_ref().map_or("void".into(), format_c_type);
            self.add(
                name,
                format!("SAME(__typeof__({name}), {returns} ({}))", format_c_types(types.clone())),
            );
            // The generated code passes each argument as this primitive.
            for ty in types.chain(&function.returns) {
                let primitive = api.get_primitive(ty).replace("usize", "size_t");
                self.add(
                    name,
                    format!(
                        "sizeof({}) == sizeof({})",
                        format_c_type(ty),
                        format_c_type(&parse_type(&primitive))
                    ),
                );
            }
            if let Some(slot) = function.attributes.get("slot") {
                self.add(
                    name,
                    format!("offsetof(cl_icd_dispatch, {name}) == {slot} * sizeof(void *)"),
                );
            }
        }
    }

    fn list_failures(&self) -> BTreeSet<String> {
        let source = format!("{} int main(void) {{ {} }}", self.definitions, self.checks);
        let program = Build::new("assertions")
            .args(get_compiler_options())
            .text("assertions.c", &source)
            .finish();
        TestEnvironment::new().command(program).succeed().stdout.lines().map(Into::into).collect()
    }
}

fn read_description() -> Description {
    Description::read(&get_project_root().join("src/api/description"))
}

mod host {
    use super::*;

    #[test]
    fn agrees_with_the_khronos_headers() {
        let assertions = Assertions::from_description(&read_description());
        let (checked, newer) = (assertions.checks.lines().count(), &assertions.newer);
        println!(
            "{checked} assertions checked; {} names are newer than the headers: {newer:?}",
            newer.len()
        );
        assert_eq!(assertions.list_failures(), BTreeSet::new());
        assert!(newer.len() <= MAX_NEWER_NAME_COUNT);
    }

    #[test]
    fn detects_a_wrong_signature_slot_constant_type_or_field() {
        let mut api = read_description();
        let at = |api: &Description, name: &str| {
            api.functions.iter().position(|function| function.name == name).unwrap()
        };
        let [flush, buffer, task, import] =
            ["clFlush", "clCreateBuffer", "clEnqueueTask", "clImportMemoryARM"]
                .map(|name| at(&api, name));
        api.functions[flush].attributes.insert("slot".into(), "47".into());
        api.functions[buffer].params[1].ty = parse_type("cl_uint");
        api.functions[task].params.swap(0, 1);
        api.functions[import].returns = Some(parse_type("cl_int"));
        api.groups[0].constants[1].value = -2;
        api.aliases.insert("cl_GLint".into(), parse_type("u32"));
        api.structs[0].fields.iter_mut().next().unwrap().ty = parse_type("size_t");
        let wrong = [
            "clFlush",
            "clCreateBuffer",
            "clEnqueueTask",
            "clImportMemoryARM",
            "CL_DEVICE_NOT_FOUND",
            "cl_GLint",
            "cl_image_format",
        ];
        assert_eq!(
            Assertions::from_description(&api).list_failures(),
            wrong.map(String::from).into()
        );
    }
}
