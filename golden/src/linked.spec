# samples/linked.rpm is `rpmbuild -bb -D "_sourcedir $PWD" linked.spec`, beside hip-diff-constant's left file.
# samples/linked.cpio is what `find opt | cpio -o -H crc` makes of its files.
Name: linked
Version: 1
Release: 1
Summary: One code object under three names
License: none
AutoReqProv: no
%global __os_install_post %{nil}
%global _buildhost build
%global _binary_payload w19.zstdio

%description
%{summary}.

%install
mkdir -p %{buildroot}/opt/k/empty
cd %{buildroot}/opt/k
cp %{_sourcedir}/score.hsaco b.hsaco
ln b.hsaco a.hsaco
ln b.hsaco c.hsaco
ln -s b.hsaco link

%files
/opt/k
