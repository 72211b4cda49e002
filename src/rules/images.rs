//! The formats and sizes of images.

use super::failure::Failure;
use super::text::{format_constant, format_list, format_object};
use crate::api::constants::*;
use crate::api::{Function, Group, ObjectRef, Struct, read_integer};

/// A field of the image's description, which the older functions take as an argument.
fn get_description_field(failure: &Failure, name: &str) -> Option<u64> {
    match (failure.function, name) {
        (Function::clCreateImage2D, "image_type") => Some(CL_MEM_OBJECT_IMAGE2D.into()),
        (Function::clCreateImage3D, "image_type") => Some(CL_MEM_OBJECT_IMAGE3D.into()),
        (Function::clCreateImage2D | Function::clCreateImage3D, _) => {
            failure.get_integer(failure.function.find_parameter(name)?)
        }
        _ => {
            let field = Struct::cl_image_desc.fields().iter().find(|field| field.name == name)?;
            Some(read_integer(
                &failure.image_desc()?.read_bytes()?[field.offset..][..field.element.size.into()],
            ))
        }
    }
}

fn format_order(order: u32) -> String {
    format_constant(Group::cl_channel_order, order.into())
}

fn format_channel_type(channel_type: u32) -> String {
    format_constant(Group::cl_channel_type, channel_type.into())
}

fn format_image_format([order, channel_type]: [u32; 2]) -> String {
    format!("{} with {}", format_order(order), format_channel_type(channel_type))
}

#[cold]
pub fn diagnose_format(failure: &Failure) -> Option<String> {
    if failure.image_format()?.address == 0 {
        return Some("image_format is NULL. Pass a channel order and a channel type.".into());
    }
    let format: [u32; 2] =
        bytemuck::try_pod_read_unaligned(failure.image_format()?.read_bytes()?).ok()?;
    let image_type = get_description_field(failure, "image_type")?;
    let access = failure.flags()? & (CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY);
    let access = if access == 0 { CL_MEM_READ_WRITE } else { access };
    let supported =
        failure.call.context()?.to_object()?.query_image_formats(access, image_type as u32)?;
    if supported.contains(&format) {
        return None;
    }
    let (mut types, mut orders) = (Vec::new(), Vec::new());
    for [order, channel_type] in supported {
        types.extend((order == format[0]).then(|| format_channel_type(channel_type)));
        orders.extend((channel_type == format[1]).then(|| format_order(order)));
    }
    let mut text = format!(
        "the context does not support {} for a {} {}. \
         Use a format that clGetSupportedImageFormats lists.",
        format_image_format(format),
        format_constant(Group::cl_mem_flags, access),
        format_constant(Group::cl_mem_object_type, image_type)
    );
    for (kept, others) in
        [(format_order(format[0]), types), (format_channel_type(format[1]), orders)]
    {
        if !others.is_empty() {
            text += &format!("\n  {kept} goes with {}.", format_list(&others));
        }
    }
    Some(text)
}

pub fn diagnose_size(failure: &Failure) -> Option<String> {
    const WIDTH: (&str, u32) = ("image_width", CL_DEVICE_IMAGE2D_MAX_WIDTH);
    const HEIGHT: (&str, u32) = ("image_height", CL_DEVICE_IMAGE2D_MAX_HEIGHT);
    const LAYERS: (&str, u32) = ("image_array_size", CL_DEVICE_IMAGE_MAX_ARRAY_SIZE);
    let limits: &[_] = match get_description_field(failure, "image_type")? as u32 {
        CL_MEM_OBJECT_IMAGE1D => &[WIDTH],
        CL_MEM_OBJECT_IMAGE1D_BUFFER => &[("image_width", CL_DEVICE_IMAGE_MAX_BUFFER_SIZE)],
        CL_MEM_OBJECT_IMAGE1D_ARRAY => &[WIDTH, LAYERS],
        CL_MEM_OBJECT_IMAGE2D => &[WIDTH, HEIGHT],
        CL_MEM_OBJECT_IMAGE2D_ARRAY => &[WIDTH, HEIGHT, LAYERS],
        CL_MEM_OBJECT_IMAGE3D => &[
            ("image_width", CL_DEVICE_IMAGE3D_MAX_WIDTH),
            ("image_height", CL_DEVICE_IMAGE3D_MAX_HEIGHT),
            ("image_depth", CL_DEVICE_IMAGE3D_MAX_DEPTH),
        ],
        _ => return None,
    };
    limits.iter().find_map(|&(field, query)| {
        let (size, limit) = (get_description_field(failure, field)?, failure.query_device_maximum(query)?);
        let query = format_constant(Group::cl_device_info, query.into());
        (size == 0 || size > limit).then(|| {
            format!("{field} is {size}, but the device takes 1 to {limit} ({query}). Resize or tile the image.")
        })
    })
}

pub fn diagnose_format_mismatch(failure: &Failure) -> Option<String> {
    let (from, to) =
        (failure.call.src_image()?.to_object()?, failure.call.dst_image()?.to_object()?);
    let format = |image: ObjectRef| {
        image.as_image().query_value::<[u32; 2]>(CL_IMAGE_FORMAT).ok().map(format_image_format)
    };
    let (source_format, destination_format) = (format(from)?, format(to)?);
    (source_format != destination_format).then(|| {
        format!(
            "{} is {source_format}, but {} is {destination_format}. Convert with a kernel.",
            format_object(from),
            format_object(to)
        )
    })
}
