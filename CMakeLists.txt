cmake_minimum_required(VERSION 3.16)
project(ktrace2fxt C)
