//! Conversions keep each element at its row and column.

use nalgebra::{Matrix2x3, SVector};
use tenspan::Inline;
use tenspan::small::{Matrix, Vector};

const WIDE: Matrix<i32, 2, 3> = Inline::matrix([[1, 2, 3], [4, 5, 6]]);

#[test]
fn nalgebra_both_ways() {
    let theirs = Matrix2x3::new(1, 2, 3, 4, 5, 6);
    assert_eq!(Matrix2x3::from(WIDE), theirs);
    assert_eq!(Matrix::from(theirs), WIDE);
    let long = Vector::<i32, 9>::from_fn(|[at]| at as i32);
    assert_eq!(SVector::from(long)[7], 7);
    assert_eq!(Vector::from(SVector::from(long)), long);
}

#[test]
fn mint_by_rows_and_by_columns() {
    let (rows, columns) = (mint::RowMatrix2x3::from(WIDE), mint::ColumnMatrix2x3::from(WIDE));
    assert_eq!((rows.x.z, columns.z.x, columns.x.y), (3, 3, 4));
    assert_eq!([Matrix::from(rows), Matrix::from(columns)], [WIDE; 2]);
}

#[test]
fn glam_through_mint() {
    let theirs = glam::Mat3::from_rotation_z(0.5) * glam::Mat3::from_rotation_x(1.0);
    let ours = Matrix::from(mint::ColumnMatrix3::from(theirs));
    let turned = ours.product(Vector::from(mint::Vector3::from(glam::Vec3::Y)));
    assert_eq!(glam::Vec3::from(mint::Vector3::from(turned)), theirs * glam::Vec3::Y);
    assert_eq!(glam::Mat3::from(mint::ColumnMatrix3::from(ours)), theirs);
}
