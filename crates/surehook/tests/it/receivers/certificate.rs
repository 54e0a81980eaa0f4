//! Certificates of every sort, old and unsound ones too.

use openssl::asn1::{Asn1Object, Asn1OctetString, Asn1Time};
use openssl::bn::BigNum;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::rsa::Rsa;
use openssl::x509::extension::{BasicConstraints, SubjectAlternativeName};
use openssl::x509::{X509, X509Extension, X509Name};

pub const HOST: &str = "hooks.tls.test";

pub fn curve(name: Nid) -> PKey<Private> {
    EcKey::generate(&EcGroup::from_curve_name(name).unwrap()).unwrap().try_into().unwrap()
}

pub fn rsa(bits: u32) -> PKey<Private> {
    Rsa::generate(bits).unwrap().try_into().unwrap()
}

/// What a certificate says. By default it is a sound one for [`HOST`].
pub struct Form {
    pub common_name: &'static str,
    /// Without one, and unless it is an authority's, the certificate is of version 1.
    pub alternative_name: Option<&'static str>,
    pub is_authority: bool,
    /// The only domain that an authority may certify.
    pub permitted: Option<&'static str>,
    pub key: PKey<Private>,
    pub digest: MessageDigest,
    /// The first and the last year.
    pub years: [u32; 2],
}

#[derive(Clone)]
pub struct Certified {
    pub certificate: X509,
    pub key: PKey<Private>,
}

impl Default for Form {
    fn default() -> Self {
        Self {
            common_name: "Receiver",
            alternative_name: Some(HOST),
            is_authority: false,
            permitted: None,
            key: curve(Nid::X9_62_PRIME256V1),
            digest: MessageDigest::sha256(),
            years: [2001, 4000],
        }
    }
}

impl Form {
    pub fn naming(name: &'static str) -> Self {
        Self { alternative_name: Some(name), ..Self::default() }
    }

    /// With this name only as its common name, as `openssl x509 -req` makes it.
    pub fn bare(common_name: &'static str) -> Self {
        Self { common_name, alternative_name: None, ..Self::default() }
    }

    /// With this name only as its common name, as `openssl req -x509` makes it.
    pub fn authority(common_name: &'static str) -> Self {
        Self { is_authority: true, ..Self::bare(common_name) }
    }

    /// With no issuer, it signs itself.
    pub fn sign(self, issuer: Option<&Certified>) -> Certified {
        let serial = fastrand::u32(1..);
        let mut subject = X509Name::builder().unwrap();
        // A store finds certificates by their subjects, so no two have the same.
        subject.append_entry_by_text("O", &serial.to_string()).unwrap();
        subject.append_entry_by_text("CN", self.common_name).unwrap();
        let subject = subject.build();
        let [first, last] =
            self.years.map(|year| Asn1Time::from_str_x509(&format!("{year}0101000000Z")).unwrap());

        let mut builder = X509::builder().unwrap();
        let serial = BigNum::from_u32(serial).unwrap().to_asn1_integer().unwrap();
        builder.set_serial_number(&serial).unwrap();
        builder.set_subject_name(&subject).unwrap();
        let issuer_name = issuer.map_or(&*subject, |issuer| issuer.certificate.subject_name());
        builder.set_issuer_name(issuer_name).unwrap();
        builder.set_not_before(&first).unwrap();
        builder.set_not_after(&last).unwrap();
        builder.set_pubkey(&self.key).unwrap();
        if self.is_authority {
            builder.set_version(2).unwrap();
            builder
                .append_extension(BasicConstraints::new().critical().ca().build().unwrap())
                .unwrap();
        }
        if let Some(domain) = self.permitted {
            // In DER: the constraints, their permitted subtrees, one subtree, and its DNS name.
            let wrap = |inner: Vec<u8>, tag: u8| [vec![tag, inner.len() as u8], inner].concat();
            let der = [0x82, 0x30, 0xa0, 0x30].into_iter().fold(domain.into(), wrap);
            let id = Asn1Object::from_str("2.5.29.30").unwrap();
            let value = Asn1OctetString::new_from_bytes(&der).unwrap();
            builder
                .append_extension(X509Extension::new_from_der(&id, true, &value).unwrap())
                .unwrap();
        }
        if let Some(name) = self.alternative_name {
            let mut names = SubjectAlternativeName::new();
            match name.parse::<std::net::IpAddr>() {
                Ok(_) => names.ip(name),
                Err(_) => names.dns(name),
            };
            let names = names.build(&builder.x509v3_context(None, None)).unwrap();
            builder.set_version(2).unwrap();
            builder.append_extension(names).unwrap();
        }
        builder.sign(issuer.map_or(&self.key, |issuer| &issuer.key), self.digest).unwrap();
        Certified { certificate: builder.build(), key: self.key }
    }
}
