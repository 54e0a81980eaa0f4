//! Makes certificates, of the usual kind and of older ones.

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{
    BasicConstraints, CertificateParams, CertificateRevocationListParams, CertifiedIssuer, DnType,
    IsCa, KeyIdMethod, KeyPair, RevokedCertParams, SigningKey, date_time_ymd,
};
use x509_cert::der::asn1::BitString;
use x509_cert::der::{Decode, Encode};

/// A certificate and its key, as PEM.
pub type Pair = (String, String);

/// A certificate's fields, from its common name and its alternative names.
pub fn fields(common_name: &str, alternatives: &[&str]) -> CertificateParams {
    let alternatives: Vec<_> = alternatives.iter().map(ToString::to_string).collect();
    let mut fields = CertificateParams::new(alternatives).unwrap();
    fields.distinguished_name.push(DnType::CommonName, common_name);
    fields
}

pub fn authority_fields(name: &str) -> CertificateParams {
    let mut fields = fields(name, &[]);
    fields.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    fields
}

pub fn expired(mut fields: CertificateParams) -> CertificateParams {
    fields.not_after = date_time_ymd(2000, 1, 1);
    fields
}

pub struct Issuer(CertifiedIssuer<'static, KeyPair>);

impl Issuer {
    pub fn root(fields: CertificateParams) -> Self {
        Self(CertifiedIssuer::self_signed(fields, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn intermediate(&self, fields: CertificateParams) -> Self {
        Self(CertifiedIssuer::signed_by(fields, KeyPair::generate().unwrap(), &self.0).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    pub fn pair(&self) -> Pair {
        (self.pem(), self.0.key().serialize_pem())
    }

    pub fn certify(&self, fields: CertificateParams) -> Pair {
        let key = KeyPair::generate().unwrap();
        (fields.signed_by(&key, &self.0).unwrap().pem(), key.serialize_pem())
    }

    /// What `openssl x509 -req` makes before OpenSSL 3.2.
    pub fn certify_as_version_1(&self, fields: CertificateParams) -> Pair {
        let key = KeyPair::generate().unwrap();
        let usual = fields.signed_by(&key, &self.0).unwrap();
        let mut old = x509_cert::Certificate::from_der(usual.der()).unwrap();
        old.tbs_certificate.version = x509_cert::Version::V1;
        old.tbs_certificate.extensions = None;
        let signature = self.0.key().sign(&old.tbs_certificate.to_der().unwrap()).unwrap();
        old.signature = BitString::from_bytes(&signature).unwrap();

        let base64 = BASE64_STANDARD.encode(old.to_der().unwrap());
        let lines: Vec<_> = base64.as_bytes().chunks(64).map(String::from_utf8_lossy).collect();
        let pem = format!(
            "-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n",
            lines.join("\n")
        );
        (pem, key.serialize_pem())
    }

    /// The pair as a server presents it, with this issuer's certificate after its own.
    pub fn chain(&self, (certificate, key): Pair) -> Pair {
        (certificate + &self.pem(), key)
    }

    pub fn revoke(&self, serial_number: u64) -> String {
        let revoked = RevokedCertParams {
            serial_number: serial_number.into(),
            revocation_time: date_time_ymd(2001, 1, 1),
            reason_code: None,
            invalidity_date: None,
        };
        let list = CertificateRevocationListParams {
            this_update: date_time_ymd(2001, 1, 1),
            next_update: date_time_ymd(4000, 1, 1),
            crl_number: 1.into(),
            issuing_distribution_point: None,
            revoked_certs: vec![revoked],
            key_identifier_method: KeyIdMethod::Sha256,
        };
        list.signed_by(&self.0).unwrap().pem().unwrap()
    }
}
