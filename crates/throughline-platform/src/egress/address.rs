//! Which addresses are on the public internet, after IANA's special-purpose registries.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{Ipv4Net, Ipv6Net};

const fn v4(octets: [u8; 4], prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::from_octets(octets), prefix)
}

const fn v6(first: u16, second: u16, prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(first, second, 0, 0, 0, 0, 0, 0), prefix)
}

const SPECIAL_V4: &[(Ipv4Net, &str)] = &[
    (v4([0, 0, 0, 0], 8), "an unspecified"),
    (v4([10, 0, 0, 0], 8), "a private"),
    (v4([100, 64, 0, 0], 10), "a carrier-grade NAT"),
    (v4([127, 0, 0, 0], 8), "a loopback"),
    // Azure serves each machine's configuration here, from a range that is otherwise public.
    (v4([168, 63, 129, 16], 32), "a cloud metadata"),
    (v4([169, 254, 0, 0], 16), "a link-local"),
    (v4([172, 16, 0, 0], 12), "a private"),
    (v4([192, 0, 0, 0], 24), "a reserved"),
    (v4([192, 0, 2, 0], 24), "a documentation"),
    (v4([192, 88, 99, 0], 24), "a 6to4 relay"),
    (v4([192, 168, 0, 0], 16), "a private"),
    (v4([198, 18, 0, 0], 15), "a benchmarking"),
    (v4([198, 51, 100, 0], 24), "a documentation"),
    (v4([203, 0, 113, 0], 24), "a documentation"),
    (v4([224, 0, 0, 0], 4), "a multicast"),
    (v4([255, 255, 255, 255], 32), "a broadcast"),
    (v4([240, 0, 0, 0], 4), "a reserved"),
];

const SPECIAL_V6: &[(Ipv6Net, &str)] = &[
    (Ipv6Net::new_assert(Ipv6Addr::UNSPECIFIED, 128), "an unspecified"),
    (Ipv6Net::new_assert(Ipv6Addr::LOCALHOST, 128), "a loopback"),
    (v6(0, 0, 96), "an IPv4-compatible"),
    (v6(0x2001, 0, 32), "a Teredo"),
    (v6(0x2001, 2, 48), "a benchmarking"),
    (v6(0x2001, 0, 23), "a reserved"),
    (v6(0x2001, 0xdb8, 32), "a documentation"),
    (v6(0x2002, 0, 16), "a 6to4"),
    (v6(0x3fff, 0, 20), "a documentation"),
    (v6(0xfc00, 0, 7), "a private"),
    (v6(0xfe80, 0, 10), "a link-local"),
    (v6(0xfec0, 0, 10), "a site-local"),
    (v6(0xff00, 0, 8), "a multicast"),
];

const GLOBAL_UNICAST: Ipv6Net = v6(0x2000, 0, 3);

/// How an IPv6-only network reaches IPv4 hosts, so it is as public as the address in its last bits.
const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);

/// What kind of address this is, such as "a loopback", or nothing if it is public unicast.
pub(super) fn special_kind(address: IpAddr) -> Option<&'static str> {
    match address.to_canonical() {
        IpAddr::V4(address) => {
            SPECIAL_V4.iter().find(|(range, _)| range.contains(&address)).map(|&(_, kind)| kind)
        }
        IpAddr::V6(address) if NAT64.contains(&address) => {
            let [.., a, b, c, d] = address.octets();
            special_kind(IpAddr::from([a, b, c, d]))
        }
        IpAddr::V6(address) => {
            let listed = SPECIAL_V6.iter().find(|(range, _)| range.contains(&address));
            let unassigned = (!GLOBAL_UNICAST.contains(&address)).then_some("a reserved");
            listed.map(|&(_, kind)| kind).or(unassigned)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_kind(addresses: &str, expected: Option<&str>) {
        for address in addresses.split_whitespace() {
            assert_eq!(special_kind(address.parse().unwrap()), expected, "{address}");
        }
    }

    #[test]
    fn both_ends_of_each_ipv4_range_are_special() {
        for (kind, ends) in [
            ("an unspecified", "0.0.0.0 0.255.255.255"),
            ("a private", "10.0.0.0 10.255.255.255 172.16.0.0 172.31.255.255"),
            ("a private", "192.168.0.0 192.168.255.255"),
            ("a carrier-grade NAT", "100.64.0.0 100.127.255.255"),
            ("a loopback", "127.0.0.0 127.255.255.255"),
            ("a cloud metadata", "168.63.129.16"),
            ("a link-local", "169.254.0.0 169.254.255.255"),
            ("a documentation", "192.0.2.0 192.0.2.255 198.51.100.0 198.51.100.255"),
            ("a documentation", "203.0.113.0 203.0.113.255"),
            ("a 6to4 relay", "192.88.99.0 192.88.99.255"),
            ("a benchmarking", "198.18.0.0 198.19.255.255"),
            ("a multicast", "224.0.0.0 239.255.255.255"),
            ("a reserved", "192.0.0.0 192.0.0.255 240.0.0.0 255.255.255.254"),
            ("a broadcast", "255.255.255.255"),
        ] {
            assert_kind(ends, Some(kind));
        }
    }

    #[test]
    fn both_ends_of_each_ipv6_range_are_special() {
        let ones = "ffff:ffff:ffff:ffff:ffff:ffff";
        for (kind, ends) in [
            ("an unspecified", "::".to_owned()),
            ("a loopback", "::1".to_owned()),
            ("an IPv4-compatible", "::2 ::255.255.255.255".to_owned()),
            ("a Teredo", format!("2001:: 2001:0:{ones}")),
            ("a benchmarking", "2001:2:: 2001:2:0:ffff:ffff:ffff:ffff:ffff".to_owned()),
            ("a documentation", format!("2001:db8:: 2001:db8:{ones} 3fff:: 3fff:fff:{ones}")),
            ("a 6to4", format!("2002:: 2002:ffff:{ones}")),
            ("a private", format!("fc00:: fdff:ffff:{ones}")),
            ("a link-local", format!("fe80:: febf:ffff:{ones}")),
            ("a site-local", format!("fec0:: feff:ffff:{ones}")),
            ("a multicast", format!("ff00:: ffff:ffff:{ones}")),
            ("a reserved", format!("2001:1:: 2001:1ff:{ones} 100:: 1fff:ffff:{ones} 4000::")),
        ] {
            assert_kind(&ends, Some(kind));
        }
    }

    #[test]
    fn the_neighbours_of_each_range_are_public() {
        assert_kind(
            "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0
             168.63.129.15 168.63.129.17 169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0
             191.255.255.255 192.0.1.0 192.0.1.255 192.0.3.0 192.88.98.255 192.88.100.0
             192.167.255.255 192.169.0.0 198.17.255.255 198.20.0.0 198.51.99.255 198.51.101.0
             203.0.112.255 203.0.114.0 223.255.255.255
             2000:: 2000:ffff:: 2001:200:: 2001:db7:ffff:: 2001:db9:: 2001:ffff:: 2003::
             3ffe:ffff:: 3fff:1000:: 3fff:ffff::",
            None,
        );
    }

    #[test]
    fn mapped_and_nat64_addresses_are_judged_by_the_address_inside() {
        assert_kind("::ffff:127.0.0.1 64:ff9b::127.0.0.1", Some("a loopback"));
        assert_kind("::ffff:10.0.0.1 64:ff9b::10.0.0.1", Some("a private"));
        assert_kind("::ffff:11.0.0.1 64:ff9b::11.0.0.1", None);
    }

    #[test]
    fn other_wrappings_are_special_even_around_a_public_address() {
        assert_kind("::11.0.0.1", Some("an IPv4-compatible"));
        assert_kind("2002:b00:1::", Some("a 6to4"));
        assert_kind("2001:0:b00:1::f4ff:fffe", Some("a Teredo"));
        assert_kind("::ffff:0:11.0.0.1 64:ff9b:1::11.0.0.1", Some("a reserved"));
    }
}
