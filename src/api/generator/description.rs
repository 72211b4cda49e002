//! Reads the description files, and answers questions about the types in them.

use std::collections::BTreeMap;
use std::path::Path;

use syn::{Attribute, Expr, Fields, FnArg, ForeignItemFn, Item, Lit, Pat, ReturnType, Type};

/// Attribute names with their values; a bare name has an empty value.
pub type Attributes = BTreeMap<String, String>;

pub struct Function {
    pub name: String,
    pub attributes: Attributes,
    pub params: Vec<Param>,
    pub returns: Option<Type>,
}

pub struct Param {
    pub name: String,
    pub attributes: Attributes,
    pub ty: Type,
}

/// The named values of one type.
pub struct Group {
    pub name: String,
    pub repr: String,
    pub is_flags: bool,
    pub constants: Vec<Constant>,
}

pub struct Constant {
    pub name: String,
    pub value: i64,
    pub param_value: Option<Type>,
}

#[derive(Default)]
pub struct Description {
    pub functions: Vec<Function>,
    pub groups: Vec<Group>,
    pub aliases: BTreeMap<String, Type>,
    pub structs: Vec<syn::ItemStruct>,
}

impl Description {
    pub fn read(directory: &Path) -> Self {
        let mut description = Self::default();
        for file in ["types.rs", "constants.rs", "core.rs", "extensions.rs"] {
            let text = std::fs::read_to_string(directory.join(file)).expect(file);
            for item in syn::parse_file(&text).expect(file).items {
                description.add(item);
            }
        }
        description
    }

    fn add(&mut self, item: Item) {
        match item {
            Item::Type(alias) => drop(self.aliases.insert(alias.ident.to_string(), *alias.ty)),
            Item::Struct(layout) => self.structs.push(layout),
            Item::Enum(values) => self.groups.push(parse_group(values)),
            // `syn` leaves a function without a body unparsed.
            Item::Verbatim(row) => {
                self.functions.push(parse_function(syn::parse2(row).expect("a row")))
            }
            _ => panic!("the description holds only types, enums, structs and functions"),
        }
    }

    pub fn find_group(&self, name: &str) -> Option<usize> {
        self.groups.iter().position(|group| group.name == name)
    }

    /// The Rust primitive that C passes in the same way as `ty`.
    pub fn get_primitive(&self, ty: &Type) -> &'static str {
        let Some(name) = get_type_name(ty) else { return "usize" };
        match name.as_str() {
            "i32" | "c_int" => "i32",
            "u32" | "f32" => "u32",
            "u64" => "u64",
            "c_char" | "c_uchar" => "u8",
            "size_t" | "intptr_t" => "usize",
            _ => match self.find_group(&name) {
                Some(index) => self.get_primitive(&parse_type(&self.groups[index].repr)),
                None => self.get_primitive(self.aliases.get(&name).expect(&name)),
            },
        }
    }
}

impl Group {
    /// The first name of each value, which is the one that traces show.
    pub fn list_canonical_constants(&self) -> impl Iterator<Item = &Constant> {
        let is_first = |&(index, constant): &(usize, &Constant)| {
            self.constants[..index].iter().all(|earlier| earlier.value != constant.value)
        };
        self.constants.iter().enumerate().filter(is_first).map(|(_, constant)| constant)
    }
}

impl Function {
    pub fn has_attribute(&self, attribute: &str) -> bool {
        self.attributes.contains_key(attribute)
    }

    pub fn is_exported(&self) -> bool {
        self.has_attribute("version") || self.has_attribute("exported")
    }

    pub fn find_parameter(&self, param: &str) -> Option<usize> {
        self.params.iter().position(|candidate| candidate.name == param)
    }
}

pub fn parse_type(name: &str) -> Type {
    syn::parse_str(name).expect(name)
}

pub fn get_type_name(ty: &Type) -> Option<String> {
    let Type::Path(path) = ty else { return None };
    path.path.get_ident().map(ToString::to_string)
}

fn parse_function(row: ForeignItemFn) -> Function {
    let params = row.sig.inputs.into_iter().map(|input| {
        let FnArg::Typed(input) = input else { panic!("a row has no `self`") };
        let Pat::Ident(name) = *input.pat else { panic!("a parameter needs a name") };
        Param {
            name: name.ident.to_string(),
            attributes: parse_attributes(&input.attrs),
            ty: *input.ty,
        }
    });
    let mut attributes = Attributes::new();
    let read = row.attrs[0].parse_nested_meta(|meta| {
        let value = match meta.value().and_then(|value| value.parse::<Lit>()) {
            Ok(Lit::Str(text)) => text.value(),
            Ok(Lit::Int(number)) => number.to_string(),
            _ => String::new(),
        };
        attributes.insert(meta.path.require_ident()?.to_string(), value);
        Ok(())
    });
    read.expect("#[cl(...)]");
    let returns = match row.sig.output {
        ReturnType::Default => None,
        ReturnType::Type(_, ty) => Some(*ty),
    };
    Function { name: row.sig.ident.to_string(), attributes, params: params.collect(), returns }
}

fn parse_group(values: syn::ItemEnum) -> Group {
    let attributes = parse_attributes(&values.attrs);
    let constants = values.variants.into_iter().map(|variant| Constant {
        name: variant.ident.to_string(),
        value: evaluate(&variant.discriminant.expect("a value").1),
        param_value: match variant.fields {
            Fields::Unnamed(fields) => Some(fields.unnamed[0].ty.clone()),
            _ => None,
        },
    });
    Group {
        name: values.ident.to_string(),
        repr: attributes["repr"].clone(),
        is_flags: attributes.contains_key("flags"),
        constants: constants.collect(),
    }
}

fn parse_attributes(attributes: &[Attribute]) -> Attributes {
    let attribute = |attribute: &Attribute| {
        let value = attribute.meta.require_list().map(|list| list.tokens.to_string());
        (attribute.path().segments[0].ident.to_string(), value.unwrap_or_default())
    };
    attributes.iter().map(attribute).collect()
}

/// A constant is a number, its negation, or `1 << n`.
pub fn evaluate(expression: &Expr) -> i64 {
    match expression {
        Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => {
            number.base10_parse().expect("a number")
        }
        Expr::Unary(negation) => -evaluate(&negation.expr),
        Expr::Binary(shift) => evaluate(&shift.left) << evaluate(&shift.right),
        _ => panic!("a constant is a number or a shift"),
    }
}
