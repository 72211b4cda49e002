//! Writes the C functions of each stage that a call passes. They only convert between C's
//! arguments and raw arguments; the logic they call is written once, by hand.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::description::{Description, Function};

/// The pieces of Rust source that make up one function's C signature.
struct SignatureSource {
    name: String,
    /// `a0: usize, a1: u32,`
    params: String,
    /// `a0, a1,`
    arguments: String,
    /// `[a0.to_raw(), a1.to_raw(),]`
    raw_arguments: String,
    /// `Scalar::from_raw(a0), Scalar::from_raw(a1),`
    from_raw_arguments: String,
    returns: &'static str,
    pointer: String,
}

fn list_signatures(api: &Description) -> impl Iterator<Item = SignatureSource> {
    api.functions.iter().map(|function: &Function| {
        let types = function.params.iter().map(|param| match function.has_attribute("revised") {
            true => "usize",
            false => api.get_primitive(&param.ty),
        });
        let join_parameters = |format_item: fn(usize, &str) -> String| -> String {
            types.clone().enumerate().map(|(index, ty)| format_item(index, ty) + ",").collect()
        };
        let returns = function.returns.as_ref().map_or("()", |ty| api.get_primitive(ty));
        SignatureSource {
            name: function.name.clone(),
            params: join_parameters(|index, ty| format!("a{index}: {ty}")),
            arguments: join_parameters(|index, _| format!("a{index}")),
            raw_arguments: format!(
                "[{}]",
                join_parameters(|index, _| format!("a{index}.to_raw()"))
            ),
            from_raw_arguments: join_parameters(|index, _| format!("Scalar::from_raw(a{index})")),
            returns,
            pointer: format!(
                "unsafe extern \"C-unwind\" fn({}) -> {returns}",
                join_parameters(|_, ty| ty.into())
            ),
        }
    })
}

/// Generates a C function for each signature, and `address`, which returns its address or 0.
fn generate_stage(
    signatures: impl Iterator<Item = SignatureSource>,
    is_aligned: bool,
    body: impl Fn(&SignatureSource) -> String,
) -> String {
    let (mut source, mut addresses) = (String::new(), String::new());
    for signature in signatures {
        let SignatureSource { name, params, raw_arguments, returns, .. } = &signature;
        if is_aligned {
            // An export that fits into one cache line takes a cycle less: a tenth of the call.
            source += &format!(
                r#"std::arch::global_asm!(".pushsection .text.{name}, \"ax\"; .p2align 6; .popsection");
                #[unsafe(link_section = ".text.{name}")]"#
            );
        }
        writeln!(
            source,
            "pub unsafe extern \"C-unwind\" fn {name}({params}) -> {returns} {{
                const FUNCTION: Function = Function::{name};
                let raw_arguments = {raw_arguments};
                unsafe {{ {} }}
            }}",
            body(&signature)
        )
        .unwrap();
        write!(addresses, "Function::{name} => {name} as *const () as Address,").unwrap();
    }
    source + &format!(
            "#[allow(unreachable_patterns)]
            pub fn address(function: Function) -> Address {{ match function {{ {addresses} _ => 0 }} }}"
        )
}

/// Generates the call of a C function of each signature with a slice of raw arguments.
pub fn invokers(api: &Description) -> String {
    let mut calls: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for SignatureSource { name, pointer, arguments, from_raw_arguments, .. } in list_signatures(api)
    {
        let call = format!(
            "{{ let &[{arguments}] = arguments else {{ panic_on_argument_count() }};
            transmute::<Address, {pointer}>(target)({from_raw_arguments}).to_raw() }}"
        );
        calls.entry(call).or_default().push(format!("Function::{name}"));
    }
    let arms = calls.iter().map(|(call, names)| format!("{} => {call},\n", names.join(" | ")));
    format!("unsafe {{ match function {{ {} }} }}", arms.collect::<String>())
}

/// Generates the functions that the innermost layer calls.
pub fn terminators(api: &Description) -> String {
    let in_table = list_signatures(api)
        .zip(&api.functions)
        .filter(|(_, function)| function.has_attribute("slot"));
    generate_stage(in_table.map(|(signature, _)| signature), false, |_| {
        "Scalar::from_raw(call_driver(FUNCTION, &raw_arguments))".to_owned()
    })
}

/// Generates the entries: the exports' target on a cache miss, and a hook's original.
pub fn entries(api: &Description) -> String {
    generate_stage(list_signatures(api), false, |_| {
        "Scalar::from_raw(intercept_call::<{ FUNCTION as usize }, _>(raw_arguments))".to_owned()
    })
}

/// Generates the exports. `rustc` leaves its own exports unversioned, so each gets its C name as
/// an assembler alias, which only our version script mentions. Without observers, an application
/// rarely gets our address of a function that has no such name, so its entry does the lookup.
pub fn exports(api: &Description) -> String {
    let functions = generate_stage(
        list_signatures(api),
        true,
        |SignatureSource { name, pointer, arguments, .. }| {
            format!(
                "let is_hot = cfg!(observers) || const {{ FUNCTION.signature().is_exported }};
                match if is_hot {{ find_export_target(FUNCTION, &raw_arguments) }} else {{ None }} {{
                    Some(target) => transmute::<Address, {pointer}>(target)({arguments}),
                    None => {{ std::hint::cold_path(); entries::{name}({arguments}) }}
                }}"
            )
        },
    );
    let alias = |Function { name, .. }: &Function| {
        format!(r#"std::arch::global_asm!(".globl {name}", ".set {name}, {{}}", sym {name});"#)
    };
    let exported = api.functions.iter().filter(|function| function.is_exported());
    functions + &exported.map(alias).collect::<String>()
}

/// Each version inherits the one before. Drivers give extension functions no version, and a
/// request without one accepts any, so those go with the first.
pub fn version_script(api: &Description) -> String {
    let mut versions: BTreeMap<&str, String> = BTreeMap::new();
    for function in api.functions.iter().filter(|function| function.is_exported()) {
        let version = function.attributes.get("version").map_or("1.0", String::as_str);
        write!(versions.entry(version).or_default(), " {};", function.name).unwrap();
    }
    let (mut script, mut parent) = (String::new(), String::new());
    for (version, names) in versions {
        writeln!(script, "OPENCL_{version} {{ global:{names} }} {parent};").unwrap();
        parent = format!("OPENCL_{version}");
    }
    script
}
