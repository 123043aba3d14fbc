//! Fits the host to what its process may use: memory and open files.

use std::path::Path;

use bytesize::ByteSize;
use throughline_platform::budget::{Budget, DEFAULT_BYTES};
use throughline_server::OVERFLOW_CONNECTIONS;

/// Below this, ordinary work would go one piece at a time.
const MIN_MEMORY: usize = 16 << 20;

/// For the database, the scripts' workers, name lookups and the process itself.
const OWN_FILES: u64 = 48;

/// The limit on open files. Three quarters are for clients' connections.
#[derive(Clone, Copy)]
pub struct OpenFiles(u64);

impl OpenFiles {
    /// Raises the soft limit, which is usually only 1,024, as far as the system allows.
    pub fn raised() -> Self {
        Self(rlimit::increase_nofile_limit(1 << 20).unwrap_or(u64::MAX))
    }

    /// The limit as it is, for an application that embeds the host.
    pub fn unchanged() -> Self {
        Self(rlimit::increase_nofile_limit(0).unwrap_or(u64::MAX))
    }

    pub fn connections(self) -> u32 {
        let connections = (self.0 - self.0 / 4).saturating_sub(OVERFLOW_CONNECTIONS as u64).max(1);
        u32::try_from(connections).unwrap_or(u32::MAX)
    }

    /// How many calls and deliveries may be open. As many again are left for idle connections.
    fn sockets(self) -> usize {
        /// Enough to reserve a socket for each kind of work.
        const MIN: u64 = 12;
        let sockets = ((self.0 / 4).saturating_sub(OWN_FILES) / 2).max(MIN);
        usize::try_from(sockets).unwrap_or(usize::MAX)
    }
}

/// Without `memory`, the budget is the default, or half of a lower limit on the process.
pub fn budget(memory: Option<usize>, files: OpenFiles) -> Budget {
    let by_default = || {
        let read = |path: &Path| std::fs::read_to_string(path).ok();
        default_memory(process_limits().chain(cgroup_limits(read)))
    };
    Budget::new(memory.unwrap_or_else(by_default), files.sockets())
}

pub fn memory_size(text: &str) -> Result<usize, &'static str> {
    let size: ByteSize =
        text.trim().parse().map_err(|_| "expected a size such as 512MiB or 2GB")?;
    check_memory(usize::try_from(size.as_u64()).unwrap_or(usize::MAX))
}

pub fn check_memory(bytes: usize) -> Result<usize, &'static str> {
    match bytes >= MIN_MEMORY {
        // The cap keeps the budget's sums from overflowing.
        true => Ok(bytes.min(usize::MAX / 4)),
        false => {
            Err("the budget for memory must be at least 16MiB; a number with no unit is bytes")
        }
    }
}

fn default_memory(limits: impl Iterator<Item = u64>) -> usize {
    let halves = limits.filter_map(|limit| usize::try_from(limit / 2).ok());
    halves.fold(DEFAULT_BYTES, usize::min).max(MIN_MEMORY)
}

fn process_limits() -> impl Iterator<Item = u64> {
    #[cfg(unix)]
    let limits = [rlimit::Resource::AS, rlimit::Resource::DATA].map(|limit| limit.get_soft().ok());
    #[cfg(not(unix))]
    let limits = [None];
    limits.into_iter().flatten()
}

/// The memory limits of the process's cgroups and their ancestors. A container sees its own group at the root.
fn cgroup_limits(read: impl Fn(&Path) -> Option<String>) -> Vec<u64> {
    let mut limits = Vec::new();
    for line in read(Path::new("/proc/self/cgroup")).unwrap_or_default().lines() {
        let (root, file, group) = match Vec::from_iter(line.splitn(3, ':'))[..] {
            [_, "", group] => ("/sys/fs/cgroup", "memory.max", group),
            [_, controllers, group] if controllers.split(',').any(|name| name == "memory") => {
                ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", group)
            }
            _ => continue,
        };
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        let texts = groups.filter_map(|group| read(&Path::new(root).join(group).join(file)));
        limits.extend(texts.filter_map(|text| text.trim().parse::<u64>().ok()));
    }
    limits
}

#[cfg(test)]
mod tests {
    use super::*;

    fn default_mib(files: &[(&str, &str)]) -> usize {
        let read = |path: &Path| {
            files.iter().find(|(name, _)| path == Path::new(name)).map(|(_, text)| text.to_string())
        };
        default_memory(cgroup_limits(read).into_iter()) >> 20
    }

    #[test]
    fn the_default_is_half_of_the_lowest_limit_on_a_cgroup_or_its_parents() {
        assert_eq!(default_mib(&[]), 512);
        let version_2 = [
            ("/proc/self/cgroup", "0::/pod/host\n"),
            ("/sys/fs/cgroup/pod/host/memory.max", "max\n"),
            ("/sys/fs/cgroup/pod/memory.max", "268435456\n"),
            ("/sys/fs/cgroup/memory.max", "8589934592\n"),
        ];
        assert_eq!(default_mib(&version_2), 128);
        for (limit, expected) in [("9223372036854771712", 512), ("134217728", 64), ("4096", 16)] {
            let version_1 = [
                ("/proc/self/cgroup", "5:cpu:/other\n4:hugetlb,memory:/docker/1f\n0::/\n"),
                ("/sys/fs/cgroup/memory/memory.limit_in_bytes", limit),
            ];
            assert_eq!(default_mib(&version_1), expected);
        }
    }
}
