//! The local sizes that `--tune` tries.

use std::cmp::Reverse;

use cl_sys as cl;
use clshim::api::ObjectRef;
use clshim::format::capture::Launch;

/// Some drivers compile a kernel again for each local size.
const MAX_CANDIDATE_COUNT: usize = 64;
/// No device has larger work-groups.
const MAX_GROUP_SIZE: u64 = 1 << 16;

/// Returns the local sizes to try, and the number of legal ones.
pub fn list_candidates(
    kernel: ObjectRef,
    device: ObjectRef,
    launch: &Launch,
) -> (Vec<Vec<u64>>, usize) {
    let limits = kernel.for_device(device);
    let mut required =
        limits.query_sizes(cl::CL_KERNEL_COMPILE_WORK_GROUP_SIZE).unwrap_or_default();
    required.truncate(launch.global_size.len());
    if required.first().is_some_and(|&size| size > 0) {
        return (vec![required], 1);
    }
    let max_group_size = limits.query_integer(cl::CL_KERNEL_WORK_GROUP_SIZE).unwrap_or(1);
    let max_sizes = device.query_sizes(cl::CL_DEVICE_MAX_WORK_ITEM_SIZES).unwrap_or_default();
    let legal =
        list_legal_sizes(&launch.global_size, &max_sizes, max_group_size.min(MAX_GROUP_SIZE));
    let legal_count = legal.len();
    (choose_sizes(legal), legal_count)
}

/// Returns the local sizes that divide `global_size` and are within the limits.
fn list_legal_sizes(global_size: &[u64], max_sizes: &[u64], max_group_size: u64) -> Vec<Vec<u64>> {
    let mut sizes = vec![Vec::new()];
    for (index, &global) in global_size.iter().enumerate() {
        let max_size = max_sizes.get(index).map_or(1, |&size| size.min(max_group_size));
        let divisors: Vec<_> =
            (1..=max_size.min(global)).filter(|&it| global.is_multiple_of(it)).collect();
        let extend = |prefix: &Vec<u64>| {
            let max_divisor = max_group_size / prefix.iter().product::<u64>();
            let fitting = divisors.iter().take_while(|&&divisor| divisor <= max_divisor);
            fitting.map(|&divisor| [&prefix[..], &[divisor]].concat()).collect::<Vec<_>>()
        };
        sizes = sizes.iter().flat_map(extend).collect();
    }
    sizes
}

/// Prefers powers of two, then groups of about 128 work-items, then a wide first dimension.
fn choose_sizes(mut sizes: Vec<Vec<u64>>) -> Vec<Vec<u64>> {
    sizes.sort_by_key(|size| {
        let count: u64 = size.iter().product();
        (!count.is_power_of_two(), count.ilog2().abs_diff(7) / 3, Reverse(size[0]))
    });
    sizes.truncate(MAX_CANDIDATE_COUNT);
    sizes.sort();
    sizes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn legal_sizes_divide_the_range_and_respect_both_limits() {
        let expected = [[1, 1], [1, 2], [2, 1], [2, 2], [3, 1]];
        assert_eq!(list_legal_sizes(&[6, 4], &[8, 2, 1], 4), expected);
        let all = list_legal_sizes(&[720, 720, 16], &[1024; 3], 1024);
        assert!(all.len() > 1000);
        let chosen = choose_sizes(all);
        assert!(chosen.len() == MAX_CANDIDATE_COUNT && chosen.contains(&vec![16, 8, 1]));
    }
}
