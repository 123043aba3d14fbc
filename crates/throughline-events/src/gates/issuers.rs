//! The public keys of the issuers that a gate trusts, read from JWKs.

use std::collections::BTreeMap;

use data_encoding::BASE64URL_NOPAD;
use ring::signature::{
    ECDSA_P256_SHA256_FIXED, ED25519, RSA_PKCS1_2048_8192_SHA256, RsaPublicKeyComponents,
    UnparsedPublicKey,
};

use super::field::Field;

const MAX_ISSUERS: usize = 20;
/// A credential is tried against each key of its issuer, so this bounds the work for one proof.
const MAX_KEYS: usize = 10;
const SECRET_MEMBERS: &[&str] = &["d", "p", "q", "dp", "dq", "qi", "oth", "k"];
const UNCOMPRESSED_POINT: u8 = 4;

#[derive(Debug, Default)]
pub(super) struct Issuers(BTreeMap<String, Vec<Key>>);

impl Issuers {
    /// A map from an issuer's id to a JWK or a JWK set.
    pub fn parse(field: &Field) -> Result<Self, String> {
        let issuer = |(id, field): (&str, Field)| {
            refuse_secrets(&field)?;
            let jwks = match field.optional("keys") {
                Some(keys) => keys.items(1..=MAX_KEYS)?,
                None => vec![field],
            };
            Ok((id.to_owned(), jwks.iter().map(Key::parse).collect::<Result<_, String>>()?))
        };
        field.entries(0..=MAX_ISSUERS)?.into_iter().map(issuer).collect::<Result<_, _>>().map(Self)
    }

    pub fn ids(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }

    pub fn keys(&self, issuer: &str) -> Option<&[Key]> {
        self.0.get(issuer).map(Vec::as_slice)
    }
}

/// A public key, which allows exactly one algorithm.
#[derive(Debug)]
pub(super) enum Key {
    Ed25519(UnparsedPublicKey<Vec<u8>>),
    P256(UnparsedPublicKey<Vec<u8>>),
    Rsa(RsaPublicKeyComponents<Vec<u8>>),
}

impl Key {
    fn parse(jwk: &Field) -> Result<Self, String> {
        refuse_secrets(jwk)?;
        let key = match jwk.required("kty")?.one_of("key type", &["OKP", "EC", "RSA"])? {
            "OKP" => {
                jwk.required("crv")?.one_of("curve", &["Ed25519"])?;
                Self::Ed25519(UnparsedPublicKey::new(&ED25519, coordinate(jwk, "x")?))
            }
            "EC" => {
                jwk.required("crv")?.one_of("curve", &["P-256"])?;
                let point =
                    [vec![UNCOMPRESSED_POINT], coordinate(jwk, "x")?, coordinate(jwk, "y")?];
                Self::P256(UnparsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, point.concat()))
            }
            _ => Self::rsa(jwk)?,
        };
        if let Some(algorithm) = jwk.optional("alg")
            && !key.algorithm_names().contains(&algorithm.text()?)
        {
            let names = key.algorithm_names().join("` or `");
            return Err(algorithm.error(format!("this key can verify only `{names}`")));
        }
        if let Some(purpose) = jwk.optional("use")
            && purpose.text()? != "sig"
        {
            return Err(purpose.error("must be `sig`, since the key verifies signatures"));
        }
        if let Some(operations) = jwk.optional("key_ops")
            && !operations.items(0..=8)?.iter().any(|operation| operation.text() == Ok("verify"))
        {
            return Err(operations.error("must include `verify`"));
        }
        Ok(key)
    }

    /// Refuses the sizes that the verifier would refuse later.
    fn rsa(jwk: &Field) -> Result<Self, String> {
        let (modulus, exponent) = (jwk.required("n")?, jwk.required("e")?);
        let (n, e) = (integer(&modulus)?, integer(&exponent)?);
        let bits = n.first().map_or(0, |top| n.len() * 8 - top.leading_zeros() as usize);
        if !(2048..=8192).contains(&bits) {
            return Err(modulus.error(format!("must have 2048 to 8192 bits, not {bits}")));
        }
        if e.len() > 4 || e == [1] || e.last().is_none_or(|low| low % 2 == 0) {
            return Err(exponent
                .error("must be odd, above 1 and at most 32 bits long; it is usually `AQAB`"));
        }
        Ok(Self::Rsa(RsaPublicKeyComponents { n, e }))
    }

    fn algorithm_names(&self) -> &'static [&'static str] {
        match self {
            Self::Ed25519(_) => &["EdDSA", "Ed25519"],
            Self::P256(_) => &["ES256"],
            Self::Rsa(_) => &["RS256"],
        }
    }

    /// The key chooses the algorithm. The token's `algorithm` only has to agree with it.
    pub fn verifies(&self, algorithm: &str, message: &[u8], signature: &[u8]) -> bool {
        self.algorithm_names().contains(&algorithm)
            && match self {
                Self::Ed25519(key) | Self::P256(key) => key.verify(message, signature),
                Self::Rsa(key) => key.verify(&RSA_PKCS1_2048_8192_SHA256, message, signature),
            }
            .is_ok()
    }
}

fn refuse_secrets(jwk: &Field) -> Result<(), String> {
    let Some(secret) = SECRET_MEMBERS.iter().find_map(|name| jwk.optional(name)) else {
        return Ok(());
    };
    Err(secret.error("belongs to a private or symmetric key; give a public key only"))
}

fn bytes(field: &Field) -> Result<Vec<u8>, String> {
    BASE64URL_NOPAD
        .decode(field.text()?.as_bytes())
        .map_err(|_| field.error("must be base64url without padding"))
}

fn coordinate(jwk: &Field, name: &str) -> Result<Vec<u8>, String> {
    let field = jwk.required(name)?;
    let bytes = bytes(&field)?;
    match bytes.len() {
        32 => Ok(bytes),
        length => Err(field.error(format!("must hold 32 bytes, not {length}"))),
    }
}

/// Big-endian, without the leading zero that some libraries write.
fn integer(field: &Field) -> Result<Vec<u8>, String> {
    Ok(bytes(field)?.into_iter().skip_while(|&byte| byte == 0).collect())
}
