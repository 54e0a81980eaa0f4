use rcgen::{
    BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair,
};
use tempfile::NamedTempFile;

/// A certificate authority that nothing trusts until it is given [`Authority::file`].
pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    file: NamedTempFile,
}

impl Authority {
    pub fn new(name: &str) -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, name);
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let file = NamedTempFile::new().unwrap();
        std::fs::write(&file, issuer.pem()).unwrap();
        Self { issuer, file }
    }

    /// The path of its own certificate, as PEM.
    pub fn file(&self) -> &str {
        self.file.path().to_str().unwrap()
    }

    pub fn certify(&self, host: &str) -> (Certificate, KeyPair) {
        self.certify_until(host, 4000)
    }

    pub fn certify_until(&self, host: &str, year: i32) -> (Certificate, KeyPair) {
        let mut params = CertificateParams::new([host.into()]).unwrap();
        params.not_after = rcgen::date_time_ymd(year, 1, 1);
        let key = KeyPair::generate().unwrap();
        (params.signed_by(&key, &self.issuer).unwrap(), key)
    }
}
